#include "rest/jars.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/limits.h"
#include "rest/multipart.h"

/* One request's work on the store. The exchange is answered whatever happens. */
struct jar_errand {
    struct errand errand;
    struct exchange *exchange;
    struct jar_store store;
    jar_info info;
    jar_infos all;
    skink_str id;
    skink_bytes upload;
    struct buffer code;
    process_order order;
};

struct jars *jars_new(struct loop *loop, struct fs *fs, const struct config *config,
                      const char *rest_address, const struct child_files *entry_files,
                      struct error *error)
{
    struct jars *jars = NEW(struct jars);

    *jars =
        (struct jars){{loop, fs, .owner = jars}, config, rest_address, .entry_files = entry_files};
    if (config->upload_dir[0] != '\0')
        jars->folder = xprintf("%s/skink-web-upload", config->upload_dir);
    else if (config->ha_type != CONFIG_HA_NONE)
        jars->folder = xprintf("%s/uploads-%016" PRIx64, config->ha_storage_dir,
                               XXH3_64bits(config->ha_cluster_id, strlen(config->ha_cluster_id)));
    else if (scratch_make(&jars->scratch, config->io_tmp_dir, error) == 0)
        jars->folder = xprintf("%s/uploads", jars->scratch.path);
    if (jars->folder != NULL)
        return jars;
    free(jars);
    error_prefix(error, "io.tmp.dirs");
    return NULL;
}

void jars_free(struct jars *jars)
{
    if (jars == NULL)
        return;
    errands_abandon(&jars->errands);
    jar_runs_stop(jars);
    scratch_remove(&jars->scratch);
    free(jars->folder);
    free(jars);
}

/* ---- Ids: the key as a UUID, an underscore, and the name in letters that a URL can hold ---- */

static skink_str id_of(const jar_info *info, struct arena *arena)
{
    const char *key = info->key.ptr;
    char *name = arena_copy(arena, info->name.ptr, info->name.len + 1);

    for (char *at = name; *at != '\0'; at++)
        if (!isalnum((unsigned char)*at) && strchr(".-", *at) == NULL)
            *at = '_';
    return arena_printf(arena, "%.8s-%.4s-%.4s-%.4s-%.12s_%s", key, key + 8, key + 12, key + 16,
                        key + 20, name);
}

static bool read_key(skink_str id, char *key)
{
    char digits[REST_JOB_ID_LENGTH];
    size_t count = 0;

    for (size_t i = 0; i < id.len && count < sizeof digits; i++)
        if (id.ptr[i] != '-')
            digits[count++] = id.ptr[i];
    return rest_parse_hex((skink_str){digits, count}, REST_JOB_ID_LENGTH, key);
}

static int find(struct jar_errand *self)
{
    struct errand *errand = &self->errand;
    char key[REST_JOB_ID_LENGTH + 1];

    if (read_key(self->id, key)) {
        if (jar_store_find(self->store, key, &errand->arena, &self->info, &errand->error) != 0) {
            if (errand->error.code != ERROR_NOT_FOUND)
                return -1;
        } else if (str_equal(id_of(&self->info, &errand->arena), self->id)) {
            return 0;
        }
    }
    return error_set(&errand->error, ERROR_NOT_FOUND, "Jar file %s does not exist", self->id.ptr);
}

/* ---- Errands ---- */

static struct jar_errand *errand_of(struct errand *errand)
{
    return CONTAINER_OF(errand, struct jar_errand, errand);
}

static struct exchange *take_exchange(struct errand *errand)
{
    struct exchange *exchange = errand_of(errand)->exchange;

    errand_of(errand)->exchange = NULL;
    return exchange;
}

static void release(struct errand *errand)
{
    struct exchange *exchange = take_exchange(errand);

    if (exchange != NULL && errand->status != 0)
        exchange_fail(exchange, &errand->error);
    else if (exchange != NULL)
        exchange_refuse(exchange, HTTP_SERVUNAVAIL, "the JobManager is stopping");
    buffer_free(&errand_of(errand)->code);
}

/* Adds to the errand what the request says. */
typedef int prepare_fn(struct jar_errand *self, struct request *request);

static enum route_outcome start(struct request *request, const struct errand_kind *kind,
                                prepare_fn *prepare)
{
    struct jars *jars = request->office->jars;
    struct jar_errand *self;

    if (jars == NULL) {
        exchange_refuse(request->exchange, HTTP_NOTFOUND, "this cluster takes no uploads");
        return ROUTE_TAKEN;
    }
    self = NEW(struct jar_errand);
    self->exchange = request->exchange;
    self->store = (struct jar_store){jars->errands.fs,
                                     arena_str(&self->errand.arena, str_of(jars->folder)).ptr};
    self->id = arena_str(&self->errand.arena, request->parts[0]);
    if (prepare == NULL || prepare(self, request) == 0) {
        errands_start(&jars->errands, kind, &self->errand);
        return ROUTE_TAKEN;
    }
    exchange_fail(request->exchange, &self->errand.error);
    arena_free(&self->errand.arena);
    free(self);
    return ROUTE_TAKEN;
}

/* ---- Uploading ---- */

static skink_str without_folders(skink_str name)
{
    size_t start = name.len;

    while (start > 0 && strchr("/\\", name.ptr[start - 1]) == NULL)
        start--;
    return start < name.len ? (skink_str){name.ptr + start, name.len - start} : (skink_str){0};
}

static int prepare_upload(struct jar_errand *self, struct request *request)
{
    struct errand *errand = &self->errand;
    struct multipart_file file;
    int count = multipart_find_files(request->exchange->content_type, request->exchange->body,
                                     &file, &errand->error);

    if (count < 0)
        return -1;
    if (count != 1)
        return error_set(&errand->error, ERROR_INVALID, "Exactly 1 file must be sent, received %d.",
                         count);
    file.name = without_folders(file.name);
    if (file.name.len == 0 || file.name.len > LIMIT_UPLOAD_NAME_BYTES)
        return error_set(&errand->error, ERROR_INVALID, "a file's name has 1 to %d bytes",
                         LIMIT_UPLOAD_NAME_BYTES);
    self->info = (jar_info){arena_str(&errand->arena, str_of(request->id)),
                            arena_str(&errand->arena, file.name), .uploaded_ms = request->now};
    self->upload = file.content;
    return 0;
}

static int store_upload(struct errand *errand)
{
    struct jar_errand *self = errand_of(errand);

    return jar_store_add(self->store, &self->info, self->upload, &errand->error);
}

static void on_stored(void *owner, struct errand *errand, const struct error *error)
{
    (void)owner;
    if (error != NULL)
        return;
    exchange_answer_take(
        take_exchange(errand), HTTP_OK,
        JSON_OBJECT_OF(
            {"filename",
             json_printf("/jars/%s", id_of(&errand_of(errand)->info, &errand->arena).ptr)},
            {"status", json_string("success")}));
}

enum route_outcome action_upload_jar(struct request *request)
{
    static const struct errand_kind kind = {store_upload, on_stored, release};

    return start(request, &kind, prepare_upload);
}

/* ---- Listing and deleting ---- */

static int list(struct errand *errand)
{
    return jar_store_list(errand_of(errand)->store, &errand->arena, &errand_of(errand)->all,
                          &errand->error);
}

static json_t *describe(const jar_info *info, struct arena *arena)
{
    json_t *entries = json_array();

    if (info->has_main)
        json_array_append_new(entries, JSON_OBJECT_OF({"name", json_string("skink_main")},
                                                      {"description", json_null()}));
    return JSON_OBJECT_OF({"id", json_text(id_of(info, arena))}, {"name", json_text(info->name)},
                          {"uploaded", json_integer(info->uploaded_ms)}, {"entry", entries});
}

static void on_listed(void *owner, struct errand *errand, const struct error *error)
{
    const struct jars *jars = owner;
    jar_infos all = errand_of(errand)->all;
    json_t *files;

    if (error != NULL)
        return;
    files = json_array();
    for (size_t i = 0; i < all.len; i++)
        json_array_append_new(files, describe(&all.items[i], &errand->arena));
    exchange_answer_take(
        take_exchange(errand), HTTP_OK,
        JSON_OBJECT_OF({"address", json_printf("%s://%s", jars->config->rest_tls ? "https" : "http",
                                               jars->rest_address)},
                       {"files", files}));
}

enum route_outcome action_list_jars(struct request *request)
{
    static const struct errand_kind kind = {list, on_listed, release};

    return start(request, &kind, NULL);
}

static int remove_upload(struct errand *errand)
{
    struct jar_errand *self = errand_of(errand);

    return find(self) == 0 ? jar_store_remove(self->store, self->info.key.ptr, &errand->error) : -1;
}

static void on_removed(void *owner, struct errand *errand, const struct error *error)
{
    (void)owner;
    if (error == NULL)
        exchange_answer_take(take_exchange(errand), HTTP_OK, json_object());
    else if (error->code == ERROR_NOT_FOUND)
        exchange_refuse(take_exchange(errand), HTTP_BADREQUEST, "%s", error->message);
}

enum route_outcome action_delete_jar(struct request *request)
{
    static const struct errand_kind kind = {remove_upload, on_removed, release};

    return start(request, &kind, NULL);
}

/* ---- Planning and running ---- */

static int prepare_order(struct jar_errand *self, struct request *request)
{
    const struct jars *jars = request->office->jars;
    struct errand *errand = &self->errand;

    self->order.job_id = arena_str(&errand->arena, str_of(request->id));
    self->order.rest_address = arena_str(&errand->arena, str_of(jars->rest_address));
    return jar_request_read(request->exchange, jars->config, &errand->arena, &self->order,
                            &errand->error);
}

static int prepare_plan(struct jar_errand *self, struct request *request)
{
    self->order.kind = ORDER_ENTRY_PLAN;
    return prepare_order(self, request);
}

/* A standby may be repeating the request, and then the job that is there is the one wanted. */
static int prepare_run(struct jar_errand *self, struct request *request)
{
    struct error *error = &self->errand.error;
    job_details job;

    self->order.kind = ORDER_ENTRY_SUBMIT;
    if (prepare_order(self, request) != 0)
        return -1;
    if (!request->is_repeated && jobmanager_job(request->jobmanager, self->order.job_id.ptr,
                                                &request->arena, &job, error) == 0)
        return error_set(error, ERROR_INVALID, "job %s has been submitted already",
                         self->order.job_id.ptr);
    return 0;
}

static int fetch(struct errand *errand)
{
    struct jar_errand *self = errand_of(errand);

    if (find(self) != 0)
        return -1;
    return fs_read_file(errand->fs,
                        jar_store_program_path(self->store, self->info.key.ptr, &errand->arena).ptr,
                        LIMIT_PROGRAM_BYTES, &self->code, &errand->error);
}

/* Flink answers these two with 500 if the jar is unknown. */
static void on_fetched(void *jars, struct errand *errand, const struct error *error)
{
    struct jar_errand *self = errand_of(errand);

    if (error != NULL) {
        exchange_refuse(take_exchange(errand), HTTP_INTERNAL, "%s", error->message);
        return;
    }
    self->order.program = self->info.name;
    self->order.code = buffer_bytes(&self->code);
    jar_run_start(jars, take_exchange(errand), &self->order);
}

static const struct errand_kind fetching = {fetch, on_fetched, release};

enum route_outcome action_plan_jar(struct request *request)
{
    /* Even as a GET, it runs the file's entry function. */
    if (request->exchange->access < ACCESS_ACT) {
        exchange_refuse(request->exchange, STATUS_FORBIDDEN, "a plan takes the token");
        return ROUTE_TAKEN;
    }
    return start(request, &fetching, prepare_plan);
}

enum route_outcome action_run_jar(struct request *request)
{
    return start(request, &fetching, prepare_run);
}
