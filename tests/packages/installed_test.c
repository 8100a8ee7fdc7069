/* The library's face and the manual. tools/check-packages tries the tarball and the packages. */
#include <glob.h>

#include "tests/support/scene.h"

static void free_glob(void *found)
{
    globfree(found);
}

static const glob_t *installed(struct scene *scene, const char *pattern)
{
    glob_t *found = ARENA_NEW(&scene->arena, glob_t, 1);

    assert_int_equal(glob(scene_installed(scene, pattern), 0, NULL, found), 0);
    scene_defer(scene, free_glob, found);
    return found;
}

static skink_str exports_of(struct scene *scene, const char *path)
{
    struct command *nm = RUN(scene, "nm", "--dynamic", "--defined-only", "--format=just-symbols",
                             "--without-symbol-versions", path);

    assert_status(nm, 0);
    return str_trim(str_of(nm->out));
}

static const char *public_headers(struct scene *scene)
{
    return RUN(scene, "grep", "-rh", "", scene_installed(scene, "include"))->out;
}

/* Beside the API, there is the version's name, the program's entry and the modules' table. */
static void the_library_has_a_soname_and_exports_only_the_api(void **state)
{
    const char *library = scene_installed(*state, "lib/libskink.so");
    const char *headers = public_headers(*state);
    skink_str rest = exports_of(*state, library), name;

    assert_contains(RUN(*state, "readelf", "--dynamic", library)->out, "[libskink.so.1]");
    assert_contains(rest.ptr, "skink_execute");
    while (str_cut(&rest, '\n', &name))
        if (!str_is(name, "SKINK_1") && !str_is(name, "skinkp_cli_main") &&
            !str_is(name, "skinkp_module_imports") &&
            strstr(headers, scene_printf(*state, STR_FORMAT "(", STR_ARG(name))) == NULL)
            fail_msg("no public header declares " STR_FORMAT, STR_ARG(name));
}

static void each_module_has_a_package(void **state)
{
    const char *control = scene_read(*state, scene_source(*state, "debian/control"));
    const glob_t *modules = installed(*state, "lib/skink/modules/*.so");

    for (size_t i = 0; i < modules->gl_pathc; i++) {
        const char *name = strrchr(modules->gl_pathv[i], '/') + 1;

        assert_contains(control, scene_printf(*state, "Package: skink-module-%.*s\n",
                                              (int)strcspn(name, "."), name));
    }
}

static void every_page_is_free_of_warnings(void **state)
{
    const glob_t *pages = installed(*state, "share/man/man*/*");

    for (size_t i = 0; i < pages->gl_pathc; i++) {
        struct command *groff =
            RUN(*state, "groff", "-man", "-t", "-s", "-k", "-ww", "-z", "-Tutf8", "-I",
                scene_installed(*state, "share/man"), pages->gl_pathv[i]);

        assert_status(groff, 0);
        assert_string_equal(groff->err, "");
    }
}

static void every_program_has_a_page(void **state)
{
    const glob_t *programs = installed(*state, "bin/*");

    for (size_t i = 0; i < programs->gl_pathc; i++)
        installed(*state, scene_printf(*state, "share/man/man[18]%s.[18]",
                                       strrchr(programs->gl_pathv[i], '/')));
}

static void the_page_of_the_api_has_every_call(void **state)
{
    const char *page = scene_read(*state, scene_installed(*state, "share/man/man3/skink.3"));
    skink_str rest = exports_of(*state, scene_installed(*state, "lib/libskink.so")), name;

    assert_contains(page, "skink_tumble(stream, size_ms)");
    while (str_cut(&rest, '\n', &name)) {
        const char *call = scene_printf(*state, STR_FORMAT "(", STR_ARG(name));

        if (strstr(call, "skink_") == call && strstr(call, "skink_raw_") == NULL &&
            strstr(page, call) == NULL)
            fail_msg("skink(3) lacks %s)", call);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_library_has_a_soname_and_exports_only_the_api),
        SCENE_TEST(each_module_has_a_package),
        SCENE_TEST(every_page_is_free_of_warnings),
        SCENE_TEST(every_program_has_a_page),
        SCENE_TEST(the_page_of_the_api_has_every_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
