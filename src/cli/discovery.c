#include "cli/discovery.h"

#include <skink.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "config/places.h"
#include "config/scratch.h"
#include "deploy/child.h"
#include "drill/process.h"
#include "fs/fs.h"
#include "module/module.h"
#include "opencl/opencl.h"

enum { TIMEOUT_MS = 30000, LOOK_MS = 20, OUTPUT_BYTES_MAX = 1 << 17, INDEX_BYTES_MAX = 128 };

#define BLANKS " \t\r\n"

/* What `skink devices` prints begins so, since a driver may print things too. */
#define DEVICE_MARK "device "

struct search {
    const struct config *config;
    struct arena arena;
    struct buffer found; /* of offered_device */

    /* The resource that is being looked for. */
    skink_str resource;
    const struct config *settings;
    size_t first; /* of its devices in `found` */
};

int discovery_main(int argc, char **argv)
{
    struct error error;
    const struct opencl *opencl = module_find(str_of(OPENCL_OFFER), &error);
    struct opencl_device *devices;
    size_t count;

    (void)argc, (void)argv;
    if (opencl == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    devices = NEW_ARRAY(struct opencl_device, OPENCL_DEVICES_MAX);
    count = opencl->list(devices);
    for (size_t i = 0; i < count; i++)
        printf(DEVICE_MARK "%d%s\n", devices[i].type, devices[i].name);
    free(devices);
    return EXIT_SUCCESS;
}

/* ---- Asking a child ---- */

static bool is_overlong(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size > OUTPUT_BYTES_MAX;
}

static int await_child(struct process *child, const struct process_spec *spec, struct error *error)
{
    int64_t deadline_ns = clock_monotonic_ns() + TIMEOUT_MS * NS_PER_MS;
    struct buffer said = {0};
    bool has_ended;

    do {
        has_ended = process_wait(child, LOOK_MS);
        if (is_overlong(spec->out) || is_overlong(spec->err))
            return error_set(error, ERROR_LIMIT, "it printed more than %d bytes", OUTPUT_BYTES_MAX);
    } while (!has_ended && clock_monotonic_ns() < deadline_ns);
    if (!has_ended)
        return error_set(error, ERROR_LIMIT, "it had not ended after %d s", TIMEOUT_MS / 1000);
    if (child->status == 0)
        return 0;
    fs_read_file(fs_local(), spec->err, OUTPUT_BYTES_MAX, &said, error);
    if (said.size == 0)
        fs_read_file(fs_local(), spec->out, OUTPUT_BYTES_MAX, &said, error);
    child_explain_exit("it", child->status, error);
    if (said.size > 0)
        error_prefix(error, STR_FORMAT,
                     STR_ARG(skink_str_trim(str_of(buffer_text(&said)), BLANKS)));
    buffer_free(&said);
    return -1;
}

/* Gives what the command has printed, which lives in the arena. */
static int ask(struct search *search, const char *const *words, skink_str *answer,
               struct error *error)
{
    struct process_spec spec = {.words = words};
    struct scratch folder = {0};
    struct process child = {0};
    struct buffer text = {0};
    int status;

    if (scratch_make(&folder, search->config->io_tmp_dir, error) != 0)
        return -1;
    spec.out = arena_printf(&search->arena, "%s/out", folder.path).ptr;
    spec.err = arena_printf(&search->arena, "%s/err", folder.path).ptr;
    status = process_start(&child, &spec, error) != 0 || await_child(&child, &spec, error) != 0
                 ? -1
                 : fs_read_file(fs_local(), spec.out, OUTPUT_BYTES_MAX, &text, error);
    process_kill(&child);
    *answer = arena_str(&search->arena, str_of(buffer_text(&text)));
    buffer_free(&text);
    scratch_remove(&folder);
    return status;
}

/* ---- One resource ---- */

static size_t count_found(const struct search *search)
{
    return BUFFER_COUNT(&search->found, offered_device) - search->first;
}

static void offer(struct search *search, skink_str index, skink_str name)
{
    size_t amount = (size_t)search->settings->resource_amount, count = count_found(search);
    int32_t slots = search->settings->resource_slots_per_device;

    if (amount > 0 && count == amount)
        return;
    for (size_t i = search->first; i < search->first + count; i++)
        if (str_equal(BUFFER_ITEMS(&search->found, offered_device)[i].index, index))
            return;
    if (slots == 0 || slots > search->config->taskmanager_slots)
        slots = search->config->taskmanager_slots;
    BUFFER_PUSH(&search->found, offered_device, search->resource, index, name, (uint32_t)slots);
    log_info("offering " STR_FORMAT " " STR_FORMAT "%s" STR_FORMAT, STR_ARG(search->resource),
             STR_ARG(index), name.len > 0 ? ": " : "", STR_ARG(name));
}

static int offer_indexes(struct search *search, skink_str answer, struct error *error)
{
    skink_str line = skink_str_cut(&answer, '\n'), index;

    while (str_cut(&line, ',', &index)) {
        index = skink_str_trim(index, BLANKS);
        if (index.len > INDEX_BYTES_MAX)
            return error_set(error, ERROR_LIMIT, "it printed an index of more than %d bytes",
                             INDEX_BYTES_MAX);
        if (index.len > 0)
            offer(search, index, str_of(""));
    }
    return 0;
}

static int run_script(struct search *search, struct error *error)
{
    const struct config *settings = search->settings;
    skink_str rest = str_of(settings->resource_script_args), word, answer;
    struct buffer words = {0};
    int status;

    process_append_words(&words,
                         WORDS(settings->resource_script,
                               arena_printf(&search->arena, "%d", settings->resource_amount).ptr));
    while (str_cut(&rest, ' ', &word))
        if (word.len > 0)
            process_append_words(&words, WORDS(arena_str(&search->arena, word).ptr));
    BUFFER_PUSH(&words, const char *, NULL);
    status = ask(search, BUFFER_ITEMS(&words, const char *), &answer, error);
    buffer_free(&words);
    if (status != 0 || offer_indexes(search, answer, error) != 0)
        return error_prefix(error, "the discovery script \"%s\" failed", settings->resource_script);
    return 0;
}

static int ask_opencl(struct search *search, struct error *error)
{
    enum config_device_type wanted = search->settings->resource_device_type;
    char *executable = places_executable(error);
    skink_str answer, line;
    int status =
        executable != NULL ? ask(search, WORDS(executable, "devices"), &answer, error) : -1;
    size_t index = 0, skipped = strlen(DEVICE_MARK) + 1;

    free(executable);
    if (status != 0)
        return error_prefix(error, "cannot list the OpenCL devices");
    while (str_cut(&answer, '\n', &line)) {
        enum config_device_type type;

        if (line.len < skipped || strncmp(line.ptr, DEVICE_MARK, skipped - 1) != 0)
            continue;
        type = (enum config_device_type)(line.ptr[skipped - 1] - '0');
        if (wanted == CONFIG_DEVICE_ANY)
            wanted = type;
        if (type == wanted)
            offer(search, arena_printf(&search->arena, "%zu", index),
                  (skink_str){line.ptr + skipped, line.len - skipped});
        index++;
    }
    if (count_found(search) > 0)
        return 0;
    if (index == 0) {
        error_set(error, ERROR_INVALID, "OpenCL finds no device");
        return error_hint(error, "Install the OpenCL driver of your GPU, or pocl-opencl-icd, which "
                                 "uses the processor.");
    }
    error_set(error, ERROR_INVALID, "none of the %zu OpenCL devices is of the type %s", index,
              config_text(search->settings, "external-resource.NAME.param.device-type"));
    return error_hint(error,
                      "Set external-resource." STR_FORMAT ".param.device-type to any to use them.",
                      STR_ARG(search->resource));
}

static int discover(struct search *search, struct error *error)
{
    const struct config *settings = search->settings;

    if ((settings->resource_script[0] != '\0' ? run_script : ask_opencl)(search, error) != 0)
        return -1;
    if (count_found(search) < (size_t)settings->resource_amount)
        return error_set(error, ERROR_INVALID, "its amount is %d, and discovery finds %zu",
                         settings->resource_amount, count_found(search));
    return 0;
}

offered_devices *discovery_run(const struct config *config, bool insists, struct error *error)
{
    struct search search = {.config = config};
    skink_str rest = str_of(config->external_resources);
    offered_devices *devices = NULL;
    int status = 0;

    while (status == 0 && config_next_resource(&rest, &search.resource)) {
        search.settings = config_of_resource(config, search.resource);
        search.first = BUFFER_COUNT(&search.found, offered_device);
        if (discover(&search, error) == 0)
            continue;
        error_prefix(error, "external resource \"" STR_FORMAT "\"", STR_ARG(search.resource));
        if (insists)
            status = -1;
        else
            log_warn("%s%s%s", error->message, error->hint[0] != '\0' ? ". " : "", error->hint);
    }
    if (status == 0)
        devices = RECORD_CLONE(offered_devices,
                               &((offered_devices){BUFFER_ITEMS(&search.found, offered_device),
                                                   BUFFER_COUNT(&search.found, offered_device)}));
    buffer_free(&search.found);
    arena_free(&search.arena);
    return devices;
}
