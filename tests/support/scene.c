#include "tests/support/scene.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "fs/fs.h"

#define FILE_BYTES_MAX (256 * MIB)

struct cleanup {
    loop_fn *run;
    void *arg;
};

int scene_setup(void **state)
{
    struct scene *scene = NEW(struct scene);
    const char *parent = getenv("TMPDIR");

    signal(SIGPIPE, SIG_IGN);
    *state = scene;
    scene->folder = mkdtemp((char *)arena_printf(&scene->arena, "%s/skink-test-XXXXXX",
                                                 parent != NULL ? parent : "/tmp")
                                .ptr);
    return scene->folder != NULL ? 0 : -1;
}

int scene_teardown(void **state)
{
    struct scene *scene = *state;
    struct error error;
    int status = 0;

    for (size_t i = BUFFER_COUNT(&scene->cleanups, struct cleanup); i-- > 0;) {
        struct cleanup cleanup = BUFFER_ITEMS(&scene->cleanups, struct cleanup)[i];

        cleanup.run(cleanup.arg);
    }
    if (getenv("SKINK_TEST_KEEP") != NULL)
        print_message("files: %s\n", scene->folder);
    else
        status = fs_local()->ops->remove(fs_local(), scene->folder, &error);
    buffer_free(&scene->cleanups);
    arena_free(&scene->arena);
    free(scene);
    return status;
}

void scene_defer(struct scene *scene, loop_fn *cleanup, void *arg)
{
    BUFFER_PUSH(&scene->cleanups, struct cleanup, cleanup, arg);
}

void scene_fail(const char *why, const char *file, int line)
{
    fprintf(stderr, "%s\n", why);
    _fail(file, line);
    abort();
}

void scene_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (text != NULL && strstr(text, part) != NULL)
        return;
    fprintf(stderr, "\"%s\" is not in:\n", part);
    scene_fail(text != NULL ? text : "NULL", file, line);
}

/* ---- Strings and files ---- */

const char *scene_printf(struct scene *scene, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    scene_defer(scene, free, text);
    return text;
}

const char *scene_path(struct scene *scene, const char *name)
{
    return scene_printf(scene, "%s/%s", scene->folder, name);
}

static const char *path_under(struct scene *scene, const char *variable, const char *name)
{
    const char *folder = getenv(variable);

    if (folder == NULL)
        scene_fail(scene_printf(scene, "%s is not set: run this through tools/check", variable),
                   __FILE__, __LINE__);
    return scene_printf(scene, "%s/%s", folder, name);
}

const char *scene_installed(struct scene *scene, const char *name)
{
    return path_under(scene, "SKINK_TEST_PREFIX", name);
}

void use_installed_modules(void)
{
    char *folder = xprintf("%s/lib/skink/modules", getenv("SKINK_TEST_PREFIX"));

    setenv("SKINK_MODULE_DIR", folder, 0);
    free(folder);
}

const char *scene_built(struct scene *scene, const char *name)
{
    return path_under(scene, "SKINK_TEST_BUILD", name);
}

const char *scene_source(struct scene *scene, const char *name)
{
    return path_under(scene, "SKINK_TEST_SOURCE", name);
}

const char *scene_write(struct scene *scene, const char *name, const char *text)
{
    const char *path = scene_path(scene, name);
    struct error error;

    REQUIRE(fs_local()->ops->remove(fs_local(), path, &error) == 0, &error);
    REQUIRE(fs_write_file(fs_local(), path, bytes_of(text, strlen(text)), &error) == 0, &error);
    return path;
}

/* For the caller to free. */
static char *read_text(const char *path)
{
    struct buffer contents = {0};
    struct error error;

    if (fs_read_file(fs_local(), path, FILE_BYTES_MAX, &contents, &error) < 0)
        REQUIRE(error.code == ERROR_NOT_FOUND, &error);
    return (char *)buffer_text(&contents);
}

const char *scene_write_secret(struct scene *scene, const char *name, const char *text)
{
    const char *path = scene_write(scene, name, text);

    assert_int_equal(chmod(path, S_IRUSR | S_IWUSR), 0);
    return path;
}

const char *scene_read(struct scene *scene, const char *path)
{
    char *text = read_text(path);

    scene_defer(scene, free, text);
    return text;
}

bool file_contains(const char *path, const char *text)
{
    char *contents = read_text(path);
    bool found = strstr(contents, text) != NULL;

    free(contents);
    return found;
}

/* ---- Processes ---- */

static void kill_process(void *process)
{
    process_kill(process);
}

struct command *scene_start(struct scene *scene, const char *const *variables,
                            const char *const *words)
{
    struct command *command = ARENA_NEW(&scene->arena, struct command, 1);
    const char *state = scene_printf(scene, "XDG_STATE_HOME=%s/state", scene->folder);
    struct buffer all = {0};
    struct error error;
    int status;

    for (; variables != NULL && *variables != NULL; variables++)
        BUFFER_PUSH(&all, const char *, *variables);
    BUFFER_PUSH(&all, const char *, state);
    BUFFER_PUSH(&all, const char *, NULL);
    command->out_path = scene_printf(scene, "%s/command-%zu.out", scene->folder, ++scene->commands);
    command->err_path = scene_printf(scene, "%s/command-%zu.log", scene->folder, scene->commands);
    status =
        process_start(&command->process,
                      &(struct process_spec){words, BUFFER_ITEMS(&all, const char *), scene->folder,
                                             command->out_path, command->err_path, NULL},
                      &error);
    buffer_free(&all);
    REQUIRE(status == 0, &error);
    scene_defer(scene, kill_process, &command->process);
    return command;
}

static const char *without_links(struct scene *scene, const char *text)
{
    const char *line = strstr(text, "Dashboard: http://");

    if (line == NULL)
        return text;
    return scene_printf(scene, "%.*s%s", (int)(line - text), text,
                        without_links(scene, strchr(line, '\n') + 1));
}

struct command *scene_finish(struct scene *scene, struct command *command)
{
    bool ended = process_wait(&command->process, PATIENCE_MS);

    command->status = command->process.status;
    command->out = scene_read(scene, command->out_path);
    command->err = without_links(scene, scene_read(scene, command->err_path));
    if (!ended)
        scene_fail(scene_printf(scene, "a command does not end:\n%s%s", command->out, command->err),
                   __FILE__, __LINE__);
    return command;
}

void scene_assert_status(const struct command *command, int status, const char *file, int line)
{
    if (command->status == status)
        return;
    fprintf(stderr, "the status is %d and not %d:\n%s", command->status, status, command->out);
    scene_fail(command->err, file, line);
}

static void release_port(void *port)
{
    port_release(port);
}

uint16_t scene_port(struct scene *scene)
{
    struct port *port = ARENA_NEW(&scene->arena, struct port, 1);
    struct error error;

    REQUIRE(port_reserve(port, &error) == 0, &error);
    scene_defer(scene, release_port, port);
    return port->number;
}

static void free_ensemble(void *ensemble)
{
    ensemble_free(ensemble);
}

struct ensemble *scene_zookeeper(struct scene *scene, const char *host, size_t count)
{
    struct error error;
    struct ensemble *ensemble = ensemble_new(scene->folder, host, count, &error);

    REQUIRE(ensemble != NULL, &error);
    scene_defer(scene, free_ensemble, ensemble);
    REQUIRE(ensemble_start(ensemble, &error) == 0 && ensemble_await(ensemble, &error) == 0, &error);
    return ensemble;
}
