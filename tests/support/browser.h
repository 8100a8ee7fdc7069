/* Headless Chromium in a scene, driven over the DevTools protocol. The scene owns all results. */
#ifndef SKINK_TESTS_SUPPORT_BROWSER_H
#define SKINK_TESTS_SUPPORT_BROWSER_H

#include "rest/json.h"
#include "tests/support/scene.h"

struct browser;

/* With one empty page. */
struct browser *browser_start(struct scene *scene);

/* The result of a DevTools method for the page; NULL if it is refused. Takes the parameters. */
json_t *browser_call(struct browser *browser, const char *method, json_t *parameters);

/* Returns once the page has loaded. */
void browser_open(struct browser *browser, const char *url);

/* The value of an expression, or of the promise that it gives. NULL if it throws or has none. */
json_t *browser_eval(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether the visible text of the page holds this. */
bool browser_shows(struct browser *browser, const char *text);

/* Waits for that, and otherwise fails with the page's text and problems. */
#define AWAIT_TEXT(browser, text) browser_await(browser, text, __FILE__, __LINE__)
void browser_await(struct browser *browser, const char *text, const char *file, int line);

/* To whatever has the focus. A key is a character, "Enter", "Tab" or "Escape". */
void browser_type(struct browser *browser, const char *text);
void browser_press(struct browser *browser, const char *key);

/* Writes a PNG of the window into the scene's folder. */
void browser_screenshot(struct browser *browser, const char *name);

/*
 * A line for each uncaught exception and each error on the console since the last call. Failed
 * requests are among them, and begin with "network: ".
 */
const char *browser_take_problems(struct browser *browser);

#endif
