#include "base/log.h"
#include "module/module.h"
#include "tests/support/scene.h"

static void keep_line(void *lines, enum log_level level, const char *text)
{
    (void)level;
    buffer_printf(lines, "%s", text);
}

static void a_module_shares_the_state_of_the_process(void **state)
{
    void (*const *echo)(const char *text);
    struct buffer lines = {0};
    struct error error;
    char *installed;

    setenv("SKINK_MODULE_DIR", scene_built(*state, "tests/module/.libs"), 1);
    echo = module_find(str_of("echo/echo"), &error);
    REQUIRE(echo != NULL, &error);
    log_set_sink(keep_line, &lines);
    (*echo)("hello");
    log_set_sink(NULL, NULL);
    assert_contains(buffer_text(&lines), "hello, hello");
    buffer_free(&lines);

    assert_null(module_find(str_of("echo/other"), &error));
    assert_contains(error.message, "have no \"echo/other\"");
    installed = module_list_installed();
    assert_true(module_is_listed(installed, str_of("echo")));
    assert_false(module_is_listed(installed, str_of("ech")));
    free(installed);
}

static void a_missing_or_broken_module_is_named(void **state)
{
    struct error error;

    scene_write(*state, "modules/broken.so", "text");
    setenv("SKINK_MODULE_DIR", scene_path(*state, "modules"), 1);
    assert_null(module_find(str_of("kafka/source"), &error));
    assert_contains(error.message, "the module \"kafka\" is not installed");
    assert_null(module_find(str_of("broken/source"), &error));
    assert_contains(error.message, "cannot load the module \"broken\"");
}

static void the_library_exports_no_internal_name(void **state)
{
    struct command *names = RUN(*state, "nm", "--dynamic", "--defined-only", "--just-symbols",
                                scene_installed(*state, "lib/libskink.so"));
    skink_str rest = str_of(names->out), name;

    assert_contains(names->out, "skinkp_module_imports");
    while (str_cut(&rest, '\n', &name))
        assert_true(name.len == 0 || strncasecmp(name.ptr, "skink", 5) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_module_shares_the_state_of_the_process),
        SCENE_TEST(a_missing_or_broken_module_is_named),
        SCENE_TEST(the_library_exports_no_internal_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
