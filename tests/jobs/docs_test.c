/* Compiles the C code of the docs, and runs their console sessions. docs/testing.md has the rules.
 */
#include <glob.h>

#include "tests/jobs/compile.h"

struct page {
    struct scene *scene;
    const char *path;
    const char *file, *code; /* the C file so far; NULL before the first */
    bool is_compiled;
    size_t blocks;
};

static const char *in_shell(struct scene *scene, const char *script)
{
    const char *const *variables =
        WORDS(scene_printf(scene, "PKG_CONFIG_PATH=%s", scene_installed(scene, "lib/pkgconfig")),
              scene_printf(scene, "PATH=%s:%s", scene_installed(scene, "bin"), getenv("PATH")),
              "CFLAGS=-Wall -Wextra -Werror" SANITIZE);
    struct command *shell =
        scene_finish(scene, scene_start(scene, variables, WORDS("sh", "-ec", script)));

    assert_status(shell, 0);
    return shell->out;
}

static void compile_file(struct page *page)
{
    if (page->code == NULL || page->is_compiled)
        return;
    scene_write(page->scene, page->file, page->code);
    in_shell(page->scene,
             scene_printf(page->scene,
                          "gcc -std=gnu11 -fsyntax-only $CFLAGS -Wno-unused "
                          "-Wno-unused-parameter %s $(pkg-config --cflags skink libevent)",
                          page->file));
    page->is_compiled = true;
}

static void add_code(struct page *page, const char *label, int line, const char *text)
{
    bool is_body = strcmp(label, "body") == 0;
    const char *head = "";

    if (page->code == NULL || strstr(text, "#include") != NULL) {
        compile_file(page);
        page->file = label[0] != '\0' && !is_body ? label : "block.c";
        page->code = strstr(text, "#include") != NULL ? "" : "#include <skink.h>\n";
    }
    if (is_body)
        head = scene_printf(page->scene, "void body_%d(skink_env *env, skink_ctx *ctx) {\n", line);
    page->code = scene_printf(page->scene, "%s%s#line %d \"%s\"\n%s%s", page->code, head, line,
                              page->path, text, is_body ? "}\n" : "");
    page->is_compiled = false;
    page->blocks++;
}

/* A session goes on in the folder where the one before it ended. */
static void run_session(struct page *page, const char *text)
{
    const char *script = "here=$PWD/here; [ ! -f \"$here\" ] || cd \"$(cat \"$here\")\"\n", *output;
    skink_str rest, line;

    compile_file(page);
    for (rest = str_of(text); str_cut(&rest, '\n', &line);)
        if (line.ptr[0] == '$')
            script = scene_printf(page->scene, "%s%.*s\n", script, (int)line.len - 1, line.ptr + 1);
    output = in_shell(page->scene, scene_printf(page->scene, "%spwd >\"$here\"", script));
    for (rest = str_of(text); str_cut(&rest, '\n', &line);) {
        const char *wanted = scene_printf(page->scene, STR_FORMAT "\n", STR_ARG(line));

        if (line.ptr[0] == '$')
            continue;
        assert_contains(output, wanted);
        output = strstr(output, wanted) + strlen(wanted);
    }
}

/* Returns the number of C blocks. */
static size_t check_page(struct scene *scene, const char *path, bool runs)
{
    struct page page = {scene, path, NULL, NULL, false, 0};
    skink_str rest = str_of(scene_read(scene, path)), line;
    const char *info = NULL, *start = NULL;
    int first = 0;

    for (int number = 1; str_cut(&rest, '\n', &line); number++) {
        const char *text;

        line = str_trim(line);
        if (line.len < 3 || strncmp(line.ptr, "```", 3) != 0)
            continue;
        if (info == NULL) {
            info = arena_str(&scene->arena, line).ptr + 3;
            start = rest.ptr;
            first = number + 1;
            continue;
        }
        text = arena_str(&scene->arena, (skink_str){start, (size_t)(line.ptr - start)}).ptr;
        if (info[0] == 'c' && (info[1] == '\0' || info[1] == ' '))
            add_code(&page, info + 1 + (info[1] == ' '), first, text);
        else if (runs && strcmp(info, "console") == 0)
            run_session(&page, text);
        info = NULL;
    }
    assert_null(info);
    compile_file(&page);
    return page.blocks;
}

static void all_code_in_the_docs_compiles(void **state)
{
    size_t blocks = check_page(*state, scene_source(*state, "README.md"), false);
    glob_t pages;

    assert_int_equal(glob(scene_source(*state, "docs/*.md"), 0, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        blocks += check_page(*state, pages.gl_pathv[i], false);
    globfree(&pages);
    assert_true(blocks > 0);
}

static void the_tutorial_does_what_it_says(void **state)
{
    check_page(*state, scene_source(*state, "docs/tutorial.md"), true);
    assert_true(file_contains(scene_path(*state, "orders/events"), "placed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(all_code_in_the_docs_compiles),
        SCENE_TEST(the_tutorial_does_what_it_says),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
