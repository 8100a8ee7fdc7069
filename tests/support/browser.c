#include "tests/support/browser.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/fs.h"

enum { WIDTH = 1440, HEIGHT = 1000, READ_BYTES = 65536 };

/* Chromium reads descriptor 3 and writes 4. Each message is JSON, and ends with a NUL. */
static const char launch[] =
    "exec chromium-headless-shell --remote-debugging-pipe --no-sandbox --disable-gpu "
    "--disable-dev-shm-usage --no-first-run --disable-background-networking "
    "--disable-component-update --no-proxy-server --user-data-dir=\"$0\" about:blank "
    "3<\"$0.in\" 4>\"$0.out\"";

struct browser {
    struct scene *scene;
    int to, from;
    int64_t last_id;
    const char *session;
    struct buffer input, problems;
    json_t *results;
};

static void release(void *arg)
{
    struct browser *browser = arg;

    close(browser->to);
    close(browser->from);
    buffer_free(&browser->input);
    buffer_free(&browser->problems);
    json_decref(browser->results);
}

static json_t *receive(struct browser *browser)
{
    struct buffer *input = &browser->input;
    json_t *message;

    while (strlen(buffer_text(input)) == input->size) {
        ssize_t size;

        if (poll(&(struct pollfd){browser->from, POLLIN, 0}, 1, PATIENCE_MS) != 1)
            scene_fail("the browser does not answer", __FILE__, __LINE__);
        size = read(browser->from, buffer_reserve(input, READ_BYTES), READ_BYTES);
        assert_true(size > 0);
        input->size += (size_t)size;
    }
    message = json_loads(buffer_text(input), JSON_ALLOW_NUL, NULL);
    buffer_consume(input, strlen(buffer_text(input)) + 1);
    return message;
}

static void note_event(struct browser *browser, const json_t *event)
{
    const char *method = json_text_at(event, "method");
    json_t *parameters = json_object_get(event, "params");
    json_t *entry = json_object_get(parameters, "entry");

    if (strcmp(json_text_at(entry, "level"), "error") == 0) {
        buffer_printf(&browser->problems, "%s: %s %s\n", json_text_at(entry, "source"),
                      json_text_at(entry, "text"), json_text_at(entry, "url"));
    } else if (strcmp(method, "Runtime.exceptionThrown") == 0 ||
               (strcmp(method, "Runtime.consoleAPICalled") == 0 &&
                strcmp(json_text_at(parameters, "type"), "error") == 0)) {
        json_take_dump(json_incref(parameters), &browser->problems);
        buffer_printf(&browser->problems, "\n");
    }
}

json_t *browser_call(struct browser *browser, const char *method, json_t *parameters)
{
    struct buffer text = {0};
    json_t *message;

    json_take_dump(json_pack("{sIssso*ss*}", "id", (json_int_t)++browser->last_id, "method", method,
                             "params", parameters, "sessionId", browser->session),
                   &text);
    assert_int_equal(write(browser->to, buffer_text(&text), text.size + 1), text.size + 1);
    buffer_free(&text);
    while (json_integer_at(message = receive(browser), "id") != browser->last_id) {
        note_event(browser, message);
        json_decref(message);
    }
    json_array_append_new(browser->results, message);
    return json_object_get(message, "result");
}

/* Open at both ends, so that neither side waits for the other. */
static int open_pipe(const char *path)
{
    assert_int_equal(mkfifo(path, S_IRUSR | S_IWUSR), 0);
    return open(path, O_RDWR | O_CLOEXEC);
}

struct browser *browser_start(struct scene *scene)
{
    struct browser *browser = ARENA_NEW(&scene->arena, struct browser, 1);
    const char *profile = scene_printf(scene, "%s/browser-%zu", scene->folder, scene->commands);
    json_t *page;

    *browser = (struct browser){scene, open_pipe(scene_printf(scene, "%s.in", profile)),
                                open_pipe(scene_printf(scene, "%s.out", profile)),
                                .results = json_array()};
    scene_defer(scene, release, browser);
    scene_start(scene, WORDS(scene_printf(scene, "HOME=%s", scene->folder)),
                WORDS("sh", "-c", launch, profile));
    page = browser_call(browser, "Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    browser->session = json_text_at(
        browser_call(browser, "Target.attachToTarget",
                     json_pack("{sssb}", "targetId", json_text_at(page, "targetId"), "flatten", 1)),
        "sessionId");
    browser_call(browser, "Runtime.enable", NULL);
    browser_call(browser, "Log.enable", NULL);
    browser_call(browser, "Emulation.setFocusEmulationEnabled", json_pack("{sb}", "enabled", 1));
    assert_non_null(browser_call(browser, "Emulation.setDeviceMetricsOverride",
                                 json_pack("{sisisisb}", "width", WIDTH, "height", HEIGHT,
                                           "deviceScaleFactor", 1, "mobile", 0)));
    return browser;
}

json_t *browser_eval(struct browser *browser, const char *format, ...)
{
    va_list arguments;
    json_t *answer;
    char *code;

    va_start(arguments, format);
    assert_true(vasprintf(&code, format, arguments) >= 0);
    va_end(arguments);
    answer = browser_call(
        browser, "Runtime.evaluate",
        json_pack("{sssbsb}", "expression", code, "returnByValue", 1, "awaitPromise", 1));
    free(code);
    if (json_object_get(answer, "exceptionDetails") != NULL)
        return NULL;
    return json_object_get(json_object_get(answer, "result"), "value");
}

void browser_open(struct browser *browser, const char *url)
{
    /* By way of an empty page, since a change of the fragment alone would load nothing. */
    browser_call(browser, "Page.navigate", json_pack("{ss}", "url", "about:blank"));
    WAIT_UNTIL(json_is_true(browser_eval(browser, "location.href == 'about:blank'")));
    browser_call(browser, "Page.navigate", json_pack("{ss}", "url", url));
    WAIT_UNTIL(json_is_true(browser_eval(
        browser, "location.href != 'about:blank' && document.readyState == 'complete'")));
}

static const char *page_text(struct browser *browser)
{
    const char *text = json_string_value(browser_eval(browser, "document.body.innerText"));

    return text != NULL ? text : "";
}

bool browser_shows(struct browser *browser, const char *text)
{
    return strstr(page_text(browser), text) != NULL;
}

void browser_await(struct browser *browser, const char *text, const char *file, int line)
{
    int64_t since_ns = clock_monotonic_ns();

    while (!browser_shows(browser, text)) {
        if (clock_monotonic_ns() - since_ns > PATIENCE_MS * NS_PER_MS) {
            fprintf(stderr, "%s\n%s", page_text(browser), browser_take_problems(browser));
            scene_fail(scene_printf(browser->scene, "the page never shows: %s", text), file, line);
        }
        browser_eval(browser, "new Promise(wake => setTimeout(wake, 50))");
    }
}

void browser_type(struct browser *browser, const char *text)
{
    assert_non_null(browser_call(browser, "Input.insertText", json_pack("{ss}", "text", text)));
}

void browser_press(struct browser *browser, const char *key)
{
    bool is_enter = strcmp(key, "Enter") == 0;
    int code = is_enter ? '\r' : strcmp(key, "Tab") == 0 ? '\t' : key[1] != '\0' ? '\033' : 0;
    const char *text = is_enter ? "\r" : code == 0 ? key : "";

    for (int is_up = 0; is_up < 2; is_up++)
        assert_non_null(
            browser_call(browser, "Input.dispatchKeyEvent",
                         json_pack("{sssssssi}", "type", is_up ? "keyUp" : "keyDown", "key", key,
                                   "text", is_up ? "" : text, "windowsVirtualKeyCode", code)));
}

void browser_screenshot(struct browser *browser, const char *name)
{
    json_t *answer = browser_call(browser, "Page.captureScreenshot", NULL);
    struct buffer png = {0};
    struct error error;
    int status;

    assert_true(json_base64_decode(json_object_get(answer, "data"), &png));
    status =
        fs_write_file(fs_local(), scene_path(browser->scene, name), buffer_bytes(&png), &error);
    buffer_free(&png);
    REQUIRE(status == 0, &error);
}

const char *browser_take_problems(struct browser *browser)
{
    const char *problems;

    /* Events come before the answer to a later call. */
    browser_eval(browser, "0");
    problems = scene_printf(browser->scene, "%s", buffer_text(&browser->problems));
    browser->problems.size = 0;
    return problems;
}
