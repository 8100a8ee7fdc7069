#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/scratch.h"
#include "config/secret.h"
#include "tests/support/scene.h"

#define SECRET "0123456789abcdef0123456789abcdef"

static void free_config(void *config)
{
    config_free(config);
}

/* With both credentials in a file of this text, or with the defaults if it is NULL. */
static struct config *config_with(struct scene *scene, const char *text)
{
    struct config *config = config_new();
    const char *path = text != NULL ? scene_write(scene, "file", text) : NULL;
    struct error error;

    scene_defer(scene, free_config, config);
    setenv("XDG_STATE_HOME", scene_path(scene, "state"), 1);
    if (path != NULL) {
        assert_int_equal(chmod(path, S_IRUSR), 0);
        assert_int_equal(config_set(config, "security.secret-file", path, &error), 0);
        assert_int_equal(config_set(config, "rest.token-file", path, &error), 0);
    }
    return config;
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & ALLPERMS;
}

/* The values are those of `openssl kdf`. If they changed, no cluster could read its znodes. */
static void keys_derive_from_the_line_alone(void **state)
{
    static const char *const files[] = {SECRET, SECRET "\n", "\xef\xbb\xbf" SECRET " \r\n\r\n"};
    struct cluster_keys keys;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        REQUIRE(secret_load_keys(config_with(*state, files[i]), &keys, &error) == 0, &error);
        assert_string_equal(
            keys.zookeeper,
            "skink:37d5183dcc166e8dfa3dda9e6305878eacf233baf83fe76a03a50e115296acb8");
        assert_memory_equal(keys.internal.id, "\xb0\x88\xfc\x49\x85\xc7\xc0\xe0", 8);
        assert_memory_equal(keys.internal.secret, "\x4e\xe2\x82\xbe\xb5\x79\x5e\x2d", 8);
    }
}

static void weak_or_odd_credentials_are_refused_unseen(void **state)
{
    static const char *const files[] = {"", "hunter2\n", "hunter2" SECRET "\n" SECRET "\n"};
    struct cluster_keys keys;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const struct config *config = config_with(*state, files[i]);

        assert_int_equal(secret_load_keys(config, &keys, &error), -1);
        assert_contains(error.message, config->secret_file);
        assert_null(strstr(error.message, "hunter2"));
        assert_null(secret_load_token(config, &error));
    }
    assert_null(secret_load_token(config_with(*state, SECRET " " SECRET), &error));
    assert_contains(error.message, "space");
}

static void a_file_that_others_can_read_or_change_is_refused(void **state)
{
    static const mode_t modes[] = {0644, 0604, 0602, 0620};
    const struct config *config = config_with(*state, SECRET);
    struct cluster_keys keys;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_int_equal(chmod(config->secret_file, modes[i]), 0);
        assert_int_equal(secret_load_keys(config, &keys, &error), -1);
        assert_contains(error.message, config->secret_file);
        assert_null(secret_load_token(config, &error));
        assert_contains(error.hint, "chmod 600");
    }
    assert_int_equal(chmod(config->secret_file, 0640), 0);
    if (geteuid() == 0) {
        REQUIRE(secret_load_keys(config, &keys, &error) == 0, &error);
        assert_int_equal(chown(config->secret_file, 1, 1), 0);
    }
    assert_int_equal(secret_load_keys(config, &keys, &error), -1);
}

static void a_configured_file_is_never_made(void **state)
{
    const struct config *config = config_with(*state, "");
    struct error error;

    assert_int_equal(unlink(config->token_file), 0);
    assert_null(secret_load_token(config, &error));
    assert_contains(error.message, "rest.token-file");
    assert_int_equal(access(config->token_file, F_OK), -1);
}

static void *load_token(void *config)
{
    struct error error;

    return secret_load_token(config, &error);
}

static void those_who_race_for_the_first_use_agree(void **state)
{
    struct config *config = config_with(*state, NULL);
    pthread_t threads[8];
    void *tokens[COUNT_OF(threads)];
    struct cluster_keys keys;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, load_token, config), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], &tokens[i]);
        scene_defer(*state, free, tokens[i]);
        assert_non_null(tokens[i]);
        assert_string_equal(tokens[i], tokens[0]);
    }
    REQUIRE(secret_load_keys(config, &keys, &error) == 0, &error);
    assert_false(file_contains(scene_path(*state, "state/skink/secret"), tokens[0]));
    assert_int_equal(mode_of(scene_path(*state, "state/skink")), 0700);
    assert_int_equal(mode_of(scene_path(*state, "state/skink/secret")), 0600);
    assert_int_equal(mode_of(scene_path(*state, "state/skink/token")), 0600);
    assert_string_equal(RUN(*state, "ls", "-A", "state/skink")->out, "secret\ntoken\n");
}

static void scratch_folders_go_when_their_makers_have(void **state)
{
    const char *parent = scene_path(*state, "tmp");
    const char *bystander = scene_write(*state, "tmp/skink-notes/file", "");
    struct scratch killed, living, next;
    struct error error;

    REQUIRE(scratch_make(&killed, parent, &error) == 0, &error);
    REQUIRE(scratch_make(&living, parent, &error) == 0, &error);
    assert_int_equal(mode_of(killed.path), 0700);
    close(killed.lock);
    REQUIRE(scratch_make(&next, parent, &error) == 0, &error);
    assert_int_equal(access(killed.path, F_OK), -1);
    assert_int_equal(access(living.path, F_OK), 0);
    assert_int_equal(access(bystander, F_OK), 0);
    free(killed.path);
    scratch_remove(&living);
    scratch_remove(&next);
    assert_string_equal(RUN(*state, "ls", "-A", parent)->out, "skink-notes\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(keys_derive_from_the_line_alone),
        SCENE_TEST(weak_or_odd_credentials_are_refused_unseen),
        SCENE_TEST(a_file_that_others_can_read_or_change_is_refused),
        SCENE_TEST(a_configured_file_is_never_made),
        SCENE_TEST(those_who_race_for_the_first_use_agree),
        SCENE_TEST(scratch_folders_go_when_their_makers_have),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
