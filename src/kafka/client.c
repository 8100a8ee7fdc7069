#include "kafka/client.h"

#include <ctype.h>
#include <poll.h>
#include <syslog.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/redact.h"
#include "config/secret.h"

enum {
    RETRY_PAUSE_MS = 50,
    NEW_TOPIC_MS = 5000, /* until all brokers know of one */
};

/* Skink's guarantees rest on these, so a job cannot set them. */
static const struct {
    const char *key, *instead;
} reserved[] = {
    {"bootstrap.servers", "give the brokers in the call"},
    {"metadata.broker.list", "give the brokers in the call"},
    {"group.id", "use .group"},
    {"auto.offset.reset", "use .start and .skip_expired"},
    {"enable.auto.commit", "offsets are committed with checkpoints"},
    {"auto.commit.enable", "offsets are committed with checkpoints"},
    {"enable.auto.offset.store", "offsets are committed with checkpoints"},
    {"enable.partition.eof", "use .end"},
    {"transactional.id", "use .transaction_prefix"},
    {"delivery.report.only.error", "the sink reads these reports"},
};

/* ---- Callbacks ---- */

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    const struct client *self = rd_kafka_opaque(handle);

    log_write(level <= LOG_WARNING ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, "job %s: %s: Kafka %s: %s",
              self->op->task->host->job_id, self->op->label, facility, text);
}

/* librdkafka recovers from these by itself. They explain a call that then times out. */
static void on_error(rd_kafka_t *handle, int code, const char *reason, void *arg)
{
    struct client *self = arg;

    (void)handle;
    pthread_mutex_lock(&self->lock);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        self->are_all_down = true;
    else if (!self->is_denied)
        error_set(&self->trouble, ERROR_UNAVAILABLE, "%s", reason);
    self->is_denied |= code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
    pthread_mutex_unlock(&self->lock);
}

static void on_undelivered(rd_kafka_t *handle, const rd_kafka_message_t *message, void *arg)
{
    struct client *self = arg;

    (void)handle;
    pthread_mutex_lock(&self->lock);
    if (self->undelivered == RD_KAFKA_RESP_ERR_NO_ERROR)
        self->undelivered = message->err;
    pthread_mutex_unlock(&self->lock);
}

/* ---- Properties ---- */

static skink_str without_blanks(skink_str text)
{
    while (text.len > 0 && isspace((unsigned char)text.ptr[0]))
        text = (skink_str){text.ptr + 1, text.len - 1};
    while (text.len > 0 && isspace((unsigned char)text.ptr[text.len - 1]))
        text.len--;
    return text;
}

static int refuse(const char *why, struct error *error)
{
    char *told = redact(why);

    error_set(error, ERROR_INVALID, "%s", told);
    free(told);
    return -1;
}

static int set_all(rd_kafka_conf_t *conf, const struct property *properties, struct error *error)
{
    char why[512];

    for (const struct property *at = properties; at != NULL && at->key != NULL; at++)
        if (at->value != NULL &&
            rd_kafka_conf_set(conf, at->key, at->value, why, sizeof why) != RD_KAFKA_CONF_OK)
            return refuse(why, error);
    return 0;
}

static int set_theirs(rd_kafka_conf_t *conf, const char *key, const char *value,
                      struct error *error)
{
    /* librdkafka takes a topic's properties with this prefix too. */
    const char *plain =
        strncmp(key, "topic.", strlen("topic.")) == 0 ? key + strlen("topic.") : key;

    if (redact_key_is_secret(str_of(key)))
        redact_remember(value);
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (strcmp(plain, reserved[i].key) == 0)
            return error_set(error, ERROR_INVALID, "\"%s\" cannot be set: %s", key,
                             reserved[i].instead);
    return set_all(conf, (const struct property[]){{key, value}, {0}}, error);
}

/* No message quotes a line, which may hold a secret. */
static int set_line(rd_kafka_conf_t *conf, skink_str line, struct error *error)
{
    skink_str name;
    char *key, *value;
    int status;

    if (memchr(line.ptr, '=', line.len) == NULL || !str_cut(&line, '=', &name))
        return error_set(error, ERROR_INVALID, "it is not of the form key=value");
    key = str_dup(without_blanks(name));
    value = str_dup(without_blanks(line));
    status = set_theirs(conf, key, value, error);
    free(key);
    free(value);
    return status;
}

static int set_lines(rd_kafka_conf_t *conf, skink_str rest, const char *origin, struct error *error)
{
    skink_str line;

    for (size_t number = 1; str_cut(&rest, '\n', &line); number++) {
        line = without_blanks(line);
        if (line.len > 0 && line.ptr[0] != '#' && set_line(conf, line, error) != 0)
            return error_prefix(error, "line %zu of %s", number, origin);
    }
    return 0;
}

static int set_from_file(rd_kafka_conf_t *conf, const char *path, struct error *error)
{
    struct buffer text = {0};
    bool done = secret_check_private(path, error) == 0 &&
                fs_read_file(fs_local(), path, LIMIT_CONFIG_FILE_BYTES, &text, error) == 0 &&
                set_lines(conf, (skink_str){(const char *)text.data, text.size}, path, error) == 0;

    buffer_free(&text);
    return done ? 0 : -1;
}

static int configure(rd_kafka_conf_t *conf, const struct client_plan *plan, struct error *error)
{
    const kafka_client_spec *spec = plan->spec;
    const struct property common[] = {{"bootstrap.servers", spec->brokers.ptr},
                                      {"client.id", "skink"},
                                      {"socket.nagle.disable", "true"},
                                      {"socket.keepalive.enable", "true"},
                                      {"reconnect.backoff.max.ms", "1000"},
                                      {"log_level", "4"},
                                      {0}};

    if (set_all(conf, common, error) != 0 || set_all(conf, plan->defaults, error) != 0 ||
        (spec->properties_file.len > 0 &&
         set_from_file(conf, spec->properties_file.ptr, error) != 0) ||
        set_lines(conf, spec->properties, ".properties", error) != 0)
        return -1;
    return set_all(conf, plan->fixed, error);
}

int client_open(struct client *self, struct op *op, const struct client_plan *plan,
                struct error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char why[512];

    *self = (struct client){op, plan->spec->brokers.ptr, .lock = PTHREAD_MUTEX_INITIALIZER};
    rd_kafka_conf_set_opaque(conf, self);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (plan->type == RD_KAFKA_PRODUCER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_undelivered);
    if (configure(conf, plan, error) == 0 &&
        (self->handle = rd_kafka_new(plan->type, conf, why, sizeof why)) == NULL)
        refuse(why, error);
    if (self->handle != NULL)
        return 0;
    rd_kafka_conf_destroy(conf);
    return error_prefix(error, "cannot set up the Kafka client");
}

void client_close(struct client *self)
{
    if (self->handle != NULL)
        rd_kafka_destroy_flags(self->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    self->handle = NULL;
}

int64_t client_number(const struct client *self, const char *key)
{
    char text[32];
    size_t size = sizeof text;

    CHECK(rd_kafka_conf_get(rd_kafka_conf(self->handle), key, text, &size) == RD_KAFKA_CONF_OK);
    return strtoll(text, NULL, 10);
}

/* ---- Failures ---- */

static enum error_code meaning_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
        return ERROR_NOT_FOUND;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return ERROR_DENIED;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        return ERROR_INVALID;
    case RD_KAFKA_RESP_ERR__FENCED:
        return ERROR_FENCED;
    default:
        return ERROR_IO;
    }
}

int client_error(struct client *self, rd_kafka_resp_err_t code, struct error *error)
{
    bool is_silent = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                     code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;

    if (!is_silent)
        return error_set(error, meaning_of(code), "%s", rd_kafka_err2str(code));
    rd_kafka_poll(self->handle, 0);
    pthread_mutex_lock(&self->lock);
    error_set(error,
              self->is_denied      ? ERROR_DENIED
              : self->are_all_down ? ERROR_REFUSED
                                   : ERROR_IO,
              "no answer from the Kafka brokers \"%s\": %s", self->brokers,
              self->trouble.code != ERROR_NONE ? self->trouble.message : rd_kafka_err2str(code));
    pthread_mutex_unlock(&self->lock);
    return -1;
}

int client_serve(struct client *self, int wait_ms, struct error *error)
{
    rd_kafka_resp_err_t code;

    rd_kafka_poll(self->handle, wait_ms);
    pthread_mutex_lock(&self->lock);
    code = self->undelivered;
    pthread_mutex_unlock(&self->lock);
    return code != RD_KAFKA_RESP_ERR_NO_ERROR ? client_error(self, code, error) : 0;
}

bool client_is_stopping(const struct client *self)
{
    return self->op->task->mailbox.stopping;
}

static bool is_first_start(const struct op *op)
{
    return !op->restored && op->task->plan->id.attempt == 1;
}

bool client_may_retry(struct client *self, int64_t began_ns, const struct error *error)
{
    int64_t waited_ms = (clock_monotonic_ns() - began_ns) / NS_PER_MS;
    bool may_pass = error->code == ERROR_IO ||
                    (error->code == ERROR_NOT_FOUND && waited_ms < NEW_TOPIC_MS) ||
                    (error->code == ERROR_REFUSED && !is_first_start(self->op));

    if (!may_pass || waited_ms >= CLIENT_PATIENCE_MS || client_is_stopping(self))
        return false;
    poll(NULL, 0, RETRY_PAUSE_MS);
    return true;
}

void client_fail_to_open(struct op *op, struct error *error)
{
    if (is_first_start(op) && error->code != ERROR_IO)
        error->retry = RETRY_NEVER;
    operator_fail(op, error);
}

/* ---- Answers ---- */

const rd_kafka_metadata_t *client_metadata(struct client *self, rd_kafka_topic_t *only,
                                           struct error *error)
{
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(self->handle, only == NULL, only, &metadata, CLIENT_CALL_MS);

    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        client_error(self, code, error);
        return NULL;
    }

    /* A name may have had an address at which nothing listens, beside the one that has answered. */
    rd_kafka_poll(self->handle, 0);
    pthread_mutex_lock(&self->lock);
    self->is_denied = self->are_all_down = false;
    pthread_mutex_unlock(&self->lock);
    if (only == NULL)
        return metadata;
    code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return metadata;
    rd_kafka_metadata_destroy(metadata);
    client_error(self, code, error);
    error_prefix(error, "topic \"%s\"", rd_kafka_topic_name(only));
    return NULL;
}

int client_check_answer(struct client *self, rd_kafka_resp_err_t code,
                        const rd_kafka_topic_partition_list_t *answer, struct error *error)
{
    for (int i = 0; i < answer->cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++)
        code = answer->elems[i].err;
    return code != RD_KAFKA_RESP_ERR_NO_ERROR ? client_error(self, code, error) : 0;
}
