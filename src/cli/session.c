#include "cli/session.h"

#include "base/event_loop.h"
#include "cli/daemon.h"
#include "net/address.h"
#include "rest/protocol.h"

enum { UNFOLLOW_MS = 1000 };

static bool skip_prefix(const char **text, const char *prefix)
{
    bool has_it = strncmp(*text, prefix, strlen(prefix)) == 0;

    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

/* Takes [http[s]://]HOST:PORT[/]. A scheme overrides the config's word on TLS. */
static struct ha *follow_given(struct rest_client_settings *settings, const char *given,
                               struct error *error)
{
    struct ha *ha = NULL;
    char *address, *host;
    size_t length;

    if (skip_prefix(&given, "https://"))
        settings->uses_tls = true;
    else if (skip_prefix(&given, "http://"))
        settings->uses_tls = false;
    length = strlen(given);
    address = xmemdup(given, length - (length > 0 && given[length - 1] == '/'));
    host = address_split(address, &(uint16_t){0}, error);
    if (host != NULL)
        ha = ha_new_fixed(settings->loop, NULL, address);
    else
        error_prefix(error, "option \"-m\"");
    free(host);
    free(address);
    return ha;
}

static struct ha *follow_configured(struct loop *loop, const struct config *config,
                                    struct error *error)
{
    struct ha *ha;
    char *address;

    if (config->ha_type != CONFIG_HA_NONE)
        return daemon_open_ha(loop, config, error);
    address = address_join(config->rest_address, config->rest_port);
    ha = ha_new_fixed(loop, NULL, address);
    free(address);
    return ha;
}

void session_choose_id(char *id)
{
    uint8_t bytes[REST_JOB_ID_LENGTH / 2];

    arc4random_buf(bytes, sizeof bytes);
    rest_format_hex(bytes_of(bytes, sizeof bytes), id);
}

int session_open(struct session *session, const struct config *config, const char *jobmanager,
                 struct error *error)
{
    struct rest_client_settings settings = {
        .loop = event_loop_new(),
        .config = config,
        .uses_tls = config->rest_tls,
        .expects_successor = jobmanager != NULL || config->ha_type != CONFIG_HA_NONE,
    };

    settings.ha = jobmanager != NULL ? follow_given(&settings, jobmanager, error)
                                     : follow_configured(settings.loop, config, error);
    *session = (struct session){settings.loop, settings.ha,
                                settings.ha != NULL ? rest_client_new(&settings, error) : NULL};
    return session->client != NULL ? 0 : -1;
}

void session_close(struct session *session)
{
    rest_client_free(session->client);
    ha_free(session->ha);
    event_loop_drain_and_free(session->loop);
    *session = (struct session){0};
}

json_t *session_call(struct session *session, enum evhttp_cmd_type method, skink_bytes body,
                     struct error *error, const char *target, ...)
{
    va_list arguments;
    json_t *answer;
    char *text;

    va_start(arguments, target);
    CHECK(vasprintf(&text, target, arguments) >= 0);
    va_end(arguments);
    answer = rest_client_call(session->client, method, text, body, error);
    free(text);
    if (answer == NULL && error->code == ERROR_REFUSED)
        error_prefix(error, "no cluster answers");
    return answer;
}

json_t *session_get(struct session *session, const char *target, struct error *error)
{
    return session_call(session, EVHTTP_REQ_GET, (skink_bytes){0}, error, "%s", target);
}

json_t *session_follow_taking(struct session *session, const char *job_id, json_t *request,
                              struct error *error)
{
    struct buffer body = {0};
    json_t *news;

    json_take_dump(request, &body);
    news = session_call(session, EVHTTP_REQ_POST, buffer_bytes(&body), error, "/jobs/%s/follow",
                        job_id);
    buffer_free(&body);
    return news;
}

static void stop_loop(void *loop)
{
    event_loop_stop(loop);
}

void session_unfollow(struct session *session, const char *job_id)
{
    struct timer *deadline = timer_new(session->loop, stop_loop, session->loop);

    timer_start(deadline, UNFOLLOW_MS);
    json_decref(session_call(session, EVHTTP_REQ_DELETE, (skink_bytes){0}, &(struct error){0},
                             "/jobs/%s/follow", job_id));
    timer_free(deadline);
}

int session_cancel(struct session *session, const char *job_id, bool drops_output,
                   struct error *error)
{
    json_t *news = session_call(session, EVHTTP_REQ_PATCH, (skink_bytes){0}, error,
                                "/jobs/%s?mode=cancel", job_id);
    int status = 0;

    while (news != NULL && !json_is_true(json_object_get(news, "ended"))) {
        json_t *request = json_pack("{ssss*}", "version", json_text_at(news, "version"), "cursor",
                                    drops_output ? json_text_at(news, "cursor") : NULL);

        json_decref(news);
        news = session_follow_taking(session, job_id, request, error);
    }
    if (news == NULL)
        return -1;
    if (strcmp(json_text_at(news, "state"), "CANCELED") != 0)
        status = error_set(error, ERROR_EXISTS, "job %s ended as %s before it could be cancelled",
                           job_id, json_text_at(news, "state"));
    json_decref(news);
    return status;
}
