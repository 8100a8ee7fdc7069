/* The keys of external resources, and discovery scripts. */
#include <sys/stat.h>

#include "cli/discovery.h"
#include "deploy/order.h"
#include "tests/support/scene.h"

static void free_config(void *config)
{
    config_free(config);
}

static struct config *load(struct scene *scene, const char *yaml, struct error *error)
{
    struct config *config;

    scene_write(scene, "config.yaml", yaml);
    setenv("SKINK_CONF_DIR", scene->folder, 1);
    config = config_load(WORDS("external-resource.fpga.amount=3"), 1, error);
    unsetenv("SKINK_CONF_DIR");
    if (config != NULL)
        scene_defer(scene, free_config, config);
    return config;
}

static void each_resource_has_its_own_options_also_in_a_child_process(void **state)
{
    struct scene *scene = *state;
    struct error error;
    struct config *loaded = load(scene,
                                 "external-resources: [gpu, fpga, tpu]\n"
                                 "external-resource:\n"
                                 "  gpu:\n"
                                 "    amount: 2\n"
                                 "    driver-factory.class: some.Factory\n"
                                 "    param.discovery-script.path: find.sh\n"
                                 "  unlisted.amount: 7\n",
                                 &error);
    struct config *copy, *config;
    process_order order = {0};

    REQUIRE(loaded != NULL, &error);
    copy = config_clone(loaded);
    scene_defer(scene, free_config, copy);
    order.settings = order_settings_of(copy, &scene->arena);
    config = order_config(&order, &error);
    REQUIRE(config != NULL, &error);
    scene_defer(scene, free_config, config);
    assert_int_equal(config_of_resource(config, str_of("gpu"))->resource_amount, 2);
    assert_string_equal(config_of_resource(config, str_of("gpu"))->resource_script,
                        scene_path(scene, "find.sh"));
    assert_int_equal(config_of_resource(config, str_of("fpga"))->resource_amount, 3);
    assert_int_equal(config_of_resource(config, str_of("tpu"))->resource_amount, 0);
    assert_null(config_of_resource(config, str_of("unlisted")));
}

static void bad_options_stop_the_start(void **state)
{
    static const char *const cases[][2] = {
        {"external-resource.gpu.amount: many", "\"many\" for external-resource.gpu.amount"},
        {"external-resources: gpu;gpu", "lists \"gpu\" twice"},
        {"external-resources: gpu fpga", "\"gpu fpga\" is none"},
        {"external-resources: gpu\nexternal-resource.gpu.param.discovery-script.path: /bin/true",
         "external-resource.gpu.amount is not set"},
    };
    struct error error;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(load(*state, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
}

/* The indexes that are offered, each in brackets, or else the error. */
static const char *discover(struct scene *scene, const char *script, bool insists)
{
    struct error error;
    struct config *config =
        load(scene,
             "external-resources: fpga\n"
             "external-resource.fpga.param.discovery-script.path: find.sh\n"
             "external-resource.fpga.param.discovery-script.args: -a  $HOME;x\n",
             &error);
    const char *text = "";
    offered_devices *devices;

    REQUIRE(config != NULL, &error);
    if (script != NULL)
        chmod(scene_write(scene, "find.sh", scene_printf(scene, "#!/bin/sh\n%s\n", script)), 0700);
    devices = discovery_run(config, insists, &error);
    if (devices == NULL)
        return scene_printf(scene, "%s", error.message);
    for (size_t i = 0; i < devices->len; i++)
        text = scene_printf(scene, "%s[%s]", text, devices->items[i].index.ptr);
    free(devices);
    return text;
}

static void a_script_is_held_to_flinks_contract(void **state)
{
    assert_contains(discover(*state, NULL, true), "find.sh\": No such file");
    assert_string_equal(discover(*state, "echo \"$1,$2,$3\"", true), "[3][-a][$HOME;x]");
    assert_string_equal(discover(*state, "printf ' 4, ,4,2 ,,7,9\\r\\n1\\n'", true), "[4][2][7]");
    assert_contains(discover(*state, "echo 1; echo 2,3", true), "is 3, and discovery finds 1");
    assert_contains(discover(*state, "echo 1,2,3; echo no driver >&2; exit 5", true),
                    "failed: no driver: it exited with status 5");
    assert_contains(discover(*state, "head -c 200000 /dev/zero; exec sleep 600", true),
                    "printed more than");
}

static void a_taskmanager_offers_what_there_is(void **state)
{
    assert_string_equal(discover(*state, "echo 1", false), "[1]");
    assert_string_equal(discover(*state, "echo 1,2,3; exit 1", false), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_resource_has_its_own_options_also_in_a_child_process),
        SCENE_TEST(bad_options_stop_the_start),
        SCENE_TEST(a_script_is_held_to_flinks_contract),
        SCENE_TEST(a_taskmanager_offers_what_there_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
