#include "yarn/client.h"

#include <poll.h>

#include "base/event_loop.h"

enum { NODE_RUNNING = 2, KILL_POLL_MS = 20 };

struct outcome {
    struct loop *loop;
    void *answer;
    struct error *error;
};

int yarn_client_open(struct yarn_client *client, const struct config *config, struct error *error)
{
    *client = (struct yarn_client){.loop = event_loop_new()};
    if (yarn_access_open(&client->access, config, error) != 0)
        return -1;
    client->channel = channel_new(client->loop, YARN_CLIENT_PROTOCOL,
                                  client->access.client_addresses, client->access.user);
    return 0;
}

void yarn_client_close(struct yarn_client *client)
{
    channel_free(client->channel);
    event_loop_free(client->loop);
    yarn_access_close(&client->access);
}

bool yarn_is_interrupted(struct yarn_client *client)
{
    if (client->interrupts == NULL)
        return false;
    interrupts_take(client->interrupts);
    return client->interrupts->number != 0;
}

static void on_done(void *arg, void *answer, const struct error *error)
{
    struct outcome *outcome = arg;

    outcome->answer = answer;
    if (answer == NULL) {
        *outcome->error = *error;
        error_prefix(outcome->error, "YARN's ResourceManager");
    }
    event_loop_stop(outcome->loop);
}

void *yarn_call(struct yarn_client *client, const char *method, const void *request,
                const ProtobufCMessageDescriptor *answer, struct error *error)
{
    const struct config *config = client->access.config;
    struct outcome outcome = {client->loop, .error = error};

    error_set(error, ERROR_UNAVAILABLE, "interrupted");
    if (yarn_is_interrupted(client))
        return NULL;
    channel_call(client->channel,
                 &(struct channel_call){method, request, answer,
                                        client->was_answered ? config->client_timeout_ms
                                                             : config->rest_connection_timeout_ms},
                 on_done, &outcome);
    if (client->interrupts != NULL)
        interrupts_watch(client->interrupts, client->loop);
    event_loop_run(client->loop);
    if (client->interrupts != NULL)
        interrupts_watch(client->interrupts, NULL);
    channel_abandon(client->channel);
    client->was_answered |= outcome.answer != NULL;
    return outcome.answer;
}

Report *yarn_report(struct yarn_client *client, ApplicationId *id, struct error *error)
{
    ReportAnswer *answer =
        yarn_call(client, "getApplicationReport", MESSAGE(ReportRequest, report_request, id),
                  &report_answer__descriptor, error);
    Report *report = answer != NULL ? message_clone(answer->report) : NULL;

    message_free(answer);
    return report;
}

NodesAnswer *yarn_nodes(struct yarn_client *client, struct error *error)
{
    return yarn_call(client, "getClusterNodes",
                     MESSAGE(NodesRequest, nodes_request, 1, &(int32_t){NODE_RUNNING}),
                     &nodes_answer__descriptor, error);
}

int yarn_kill(struct yarn_client *client, ApplicationId *id, const char *why, struct error *error)
{
    int64_t deadline_ms = loop_now_ms(client->loop) + client->access.config->client_timeout_ms;

    while (loop_now_ms(client->loop) < deadline_ms) {
        Completion *answer = yarn_call(client, "forceKillApplication",
                                       MESSAGE(KillRequest, kill_request, id, (char *)why),
                                       &completion__descriptor, error);
        bool is_complete;

        if (answer == NULL)
            return error->code == ERROR_NOT_FOUND ? 0 : -1;
        is_complete = answer->is_complete;
        message_free(answer);
        if (is_complete)
            return 0;
        poll(NULL, 0, KILL_POLL_MS);
    }
    return error_set(error, ERROR_UNAVAILABLE, "YARN has not ended it within client.timeout");
}
