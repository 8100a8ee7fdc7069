/* `skink yarn-session`. */
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/on_yarn.h"
#include "yarn/deployment.h"
#include "yarn/properties.h"
#include "yarn/yarn.h"

enum { POLL_MS = 1000, LINE_BYTES_MAX = 64 };

/* ---- -q ---- */

static void show_nodes(const NodesAnswer *nodes)
{
    int64_t mebibytes = 0, cores = 0;

    console_line(stdout, "%-40s %10s %10s %7s %11s", "NodeManager", "Memory/MB", "Used/MB",
                 "vCores", "Containers");
    for (size_t i = 0; i < nodes->n_nodes; i++) {
        const Node *node = nodes->nodes[i];
        char *address = xprintf("%s:%d", node->id->host, node->id->port);

        console_line(stdout, "%-40s %10" PRId64 " %10" PRId64 " %7d %11d", address,
                     node->capacity->mebibytes, node->used != NULL ? node->used->mebibytes : 0,
                     node->capacity->cores, node->containers);
        mebibytes += node->capacity->mebibytes;
        cores += node->capacity->cores;
        free(address);
    }
    console_line(stdout, "Summary: totalMemory %" PRId64 " totalCores %" PRId64, mebibytes, cores);
}

static void show_queues(const Queue *root)
{
    struct buffer queues = {0};

    buffer_append(&queues, root->children, root->n_children * sizeof(Queue *));
    for (size_t i = 0; i < BUFFER_COUNT(&queues, Queue *); i++) {
        const Queue *queue = BUFFER_ITEMS(&queues, Queue *)[i];

        console_line(stdout, "Queue: %s, Capacity: %g, Max Capacity: %g, Current Capacity: %g",
                     queue->name, queue->capacity, queue->most, queue->used);
        buffer_append(&queues, queue->children, queue->n_children * sizeof(Queue *));
    }
    buffer_free(&queues);
}

static int query(const struct config *config, struct error *error)
{
    struct yarn_client client;
    NodesAnswer *nodes =
        yarn_client_open(&client, config, error) == 0 ? yarn_nodes(&client, error) : NULL;
    QueueAnswer *queues = NULL;
    int status = -1;

    if (nodes != NULL)
        queues = yarn_call(&client, "getQueueInfo",
                           MESSAGE(QueueRequest, queue_request, "root", true, true),
                           &queue_answer__descriptor, error);
    if (queues != NULL) {
        show_nodes(nodes);
        show_queues(queues->queue);
        status = 0;
    }
    message_free(queues);
    message_free(nodes);
    yarn_client_close(&client);
    return status;
}

/* ---- Staying with a session ---- */

struct attendance {
    struct deployment *deployment;
    char *properties;
    bool is_own; /* this command has started it */
    int input;   /* -1 after its end */
    struct buffer line;
};

static void explain_commands(void)
{
    console_line(stderr, "Type \"stop\" to end the session.");
}

/* Reads a byte, and returns whether that has completed the order to stop. */
static bool hears_stop(struct attendance *self)
{
    char byte = '\n';
    skink_str line;

    if (read(self->input, &byte, 1) != 1)
        self->input = -1;
    if (byte != '\n') {
        buffer_append(&self->line, &byte, self->line.size < LINE_BYTES_MAX);
        return false;
    }
    line = str_trim(str_of(buffer_text(&self->line)));
    self->line.size = 0;
    if (str_is(line, "stop") || str_is(line, "quit"))
        return true;
    if (line.len > 0)
        explain_commands();
    return false;
}

static int stop(struct attendance *self, struct error *error)
{
    if (deployment_kill(self->deployment, "Its user has stopped the session.", error) != 0)
        return -1;
    properties_remove(self->properties, self->deployment->name);
    console_line(stdout, "Stopped the session %s", self->deployment->name);
    return 0;
}

static int attend(struct attendance *self, struct interrupts *interrupts, struct error *error)
{
    struct deployment *deployment = self->deployment;

    deployment->client.interrupts = interrupts;
    while (!yarn_is_interrupted(&deployment->client)) {
        struct pollfd waits[] = {{self->input, POLLIN, 0}, {interrupts->fd, POLLIN, 0}};

        if (poll(waits, COUNT_OF(waits), POLL_MS) == 0 && deployment_has_ended(deployment)) {
            properties_remove(self->properties, deployment->name);
            return deployment_judge(deployment, error);
        }
        if (waits[0].revents != 0 && hears_stop(self))
            return stop(self, error);
    }
    return stop(self, error);
}

static int serve(struct attendance *self, const struct invocation *invocation,
                 struct interrupts *interrupts, struct error *error)
{
    const char *name = self->deployment->name;
    bool is_detached = invocation->flags[FLAG_DETACHED] != NULL;
    struct error problem;

    target_announce(&self->deployment->base);
    console_line(stderr, "Its token and certificate.pem are in %s",
                 self->deployment->staging.folder);
    if ((self->is_own || is_detached) &&
        properties_write(self->properties, invocation->config, name, &problem) != 0)
        console_line(stderr, "Other commands will need \"-yid %s\": %s", name, problem.message);
    if (is_detached) {
        console_line(stderr, "To end the session: echo stop | skink yarn-session -id %s", name);
        return 0;
    }
    if (isatty(self->input))
        explain_commands();
    return attend(self, interrupts, error);
}

static int run_session(const struct invocation *invocation)
{
    const struct config *config = invocation->config;
    struct attendance self = {.is_own = config->yarn_application_id[0] == '\0',
                              .input = STDIN_FILENO};
    struct interrupts interrupts;
    struct signals *signals;
    struct error error;
    int status, signal;

    if (invocation->flags[FLAG_QUERY] != NULL)
        return query(config, &error) == 0 ? EXIT_SUCCESS : console_error(&error);
    /* An interrupt stops only a session that this command has started. */
    signals = signals_hold(self.is_own ? SPARE_NONE : SPARE_ALL);
    interrupts_open(&interrupts, signals);
    self.properties = on_yarn_properties_path(config);
    self.deployment =
        self.is_own ? deployment_start(
                          &(struct cluster_request){config, &(process_order){.kind = ORDER_SESSION},
                                                    .interrupts = &interrupts},
                          &error)
                    : deployment_find(config, &error);
    status = self.deployment != NULL && serve(&self, invocation, &interrupts, &error) == 0
                 ? EXIT_SUCCESS
                 : console_error(&error);
    deployment_free(self.deployment);
    buffer_free(&self.line);
    free(self.properties);
    interrupts_retire(&interrupts);
    interrupts_close(&interrupts);
    signal = signals_release(signals);
    return signal != 0 ? EXIT_BY_SIGNAL + signal : status;
}

const struct verb yarn_session_verb = {.run = run_session};
