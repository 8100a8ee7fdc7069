#include "web/prometheus.h"

#include <inttypes.h>

#include "config/secret.h"
#include "net/address.h"
#include "rest/protocol.h"
#include "web/exposition.h"

#define PORT_KEY "metrics.reporter.prom.port"

enum { SCRAPERS_MAX = 16, SCRAPER_SILENCE_MS = 10000 };

struct scrape {
    struct exposition exposition;
    struct buffer labels, readings;
};

struct prometheus_port {
    struct loop *loop;
    struct jobmanager *jobmanager;
    enum config_metric_names names;
    struct http_server *http;
};

static void add(struct scrape *scrape, const char *scope)
{
    exposition_add(&scrape->exposition, scope, &scrape->labels, &scrape->readings);
}

static void add_figure(struct scrape *scrape, const char *name, int64_t value, const char *help)
{
    BUFFER_PUSH(&scrape->readings, struct reading, .name = str_of(name), .help = help,
                .integer = value, .real = (double)value);
}

static void label_host(struct buffer *labels, skink_str address)
{
    char *whole = str_dup(address);
    char *host = address_split(whole, &(uint16_t){0}, &(struct error){0});

    exposition_label(labels, "host", str_of(host));
    free(host);
    free(whole);
}

static void add_vertex(struct scrape *scrape, const vertex_view *vertex, size_t index)
{
    struct buffer *labels = &scrape->labels;
    char id[REST_JOB_ID_LENGTH + 1];
    size_t shared;

    rest_vertex_id(index, id);
    buffer_printf(labels, "task_id=\"%s\",", id);
    exposition_label(labels, "task_name", vertex->name);
    shared = labels->size;
    for (size_t i = 0; i < vertex->subtasks.len; i++) {
        const subtask_view *subtask = &vertex->subtasks.items[i];

        buffer_printf(labels, "subtask_index=\"%zu\",task_attempt_num=\"%u\",", i,
                      subtask->attempt.number);
        buffer_printf(labels, "tm_id=\"" TASKMANAGER_ID_FORMAT "\",", subtask->attempt.taskmanager);
        label_host(labels, subtask->attempt.endpoint);
        read_subtask(vertex, subtask, &scrape->readings);
        add(scrape, "taskmanager_job_task");
        labels->size = shared;
    }
}

/* Of a job that has ended, only the state. */
static void add_job(struct scrape *scrape, struct jobmanager *jobmanager,
                    const job_summary *summary, int64_t now)
{
    struct arena arena = {0};
    job_details job;
    size_t shared;

    scrape->labels.size = 0;
    exposition_label(&scrape->labels, "job_id", summary->id);
    exposition_label(&scrape->labels, "job_name", summary->name);
    shared = scrape->labels.size;
    exposition_label(&scrape->labels, "state", str_of(job_state_name(summary->state)));
    add_figure(scrape, "state", 1, "Always 1; a label names the job's state.");
    add(scrape, "jobmanager_job");
    scrape->labels.size = shared;
    if (!job_state_has_ended(summary->state) &&
        jobmanager_job(jobmanager, summary->id.ptr, &arena, &job, &(struct error){0}) == 0) {
        read_job(&job, now, &scrape->readings);
        add_figure(scrape, "checkpointInterval", summary->checkpoints.interval_ms,
                   "Milliseconds between checkpoints, or 0 for none.");
        add(scrape, "jobmanager_job");
        for (size_t i = 0; i < job.vertices.len; i++) {
            add_vertex(scrape, &job.vertices.items[i], i);
            scrape->labels.size = shared;
        }
    }
    arena_free(&arena);
}

void prometheus_answer(struct exchange *exchange, struct jobmanager *jobmanager,
                       enum config_metric_names names, int64_t now)
{
    struct scrape scrape = {.exposition = {.names = names}};
    struct arena arena = {0};
    struct buffer text = {0};
    cluster_view cluster;

    jobmanager_cluster(jobmanager, &arena, &cluster);
    label_host(&scrape.labels, str_of(jobmanager_address(jobmanager)));
    read_jobmanager(&cluster, &scrape.readings);
    add(&scrape, "jobmanager");
    for (size_t i = 0; i < cluster.taskmanagers.len; i++) {
        const taskmanager_view *taskmanager = &cluster.taskmanagers.items[i];

        scrape.labels.size = 0;
        exposition_label(&scrape.labels, "tm_id", taskmanager->id);
        label_host(&scrape.labels, taskmanager->address);
        read_taskmanager(taskmanager, &scrape.readings);
        add(&scrape, "taskmanager");
    }
    for (size_t i = 0; i < cluster.jobs.len; i++)
        add_job(&scrape, jobmanager, &cluster.jobs.items[i], now);
    exposition_finish(&scrape.exposition, &text);
    exchange_answer_typed(exchange, HTTP_OK, EXPOSITION_TYPE, buffer_bytes(&text));
    buffer_free(&text);
    buffer_free(&scrape.labels);
    buffer_free(&scrape.readings);
    arena_free(&arena);
}

/* ---- The reporter's port ---- */

/* Flink's reporter answers at every path. */
static void on_scrape(void *arg, struct exchange *exchange)
{
    const struct prometheus_port *port = arg;

    prometheus_answer(exchange, port->jobmanager, port->names, loop_wall_ms(port->loop));
}

bool prometheus_port_is_wanted(const struct config *config)
{
    return config->prometheus_class[0] != '\0' || config_is_set(config, PORT_KEY);
}

static int listen_with(struct prometheus_port *port, struct config *config, const char *token,
                       struct error *error)
{
    struct http_server_settings settings = {
        .host = config->prometheus_bind_address,
        .behind_proxy = true, /* it is asked for, and nothing can be done through it */
        .gate = {.token = token,
                 .limits = {.connections = SCRAPERS_MAX, .silence_ms = SCRAPER_SILENCE_MS}},
        .handle = on_scrape,
        .handle_arg = port,
    };

    do {
        settings.port = config->prometheus_port;
        port->http = http_server_new(port->loop, &settings, error);
    } while (port->http == NULL && config_next_port(config, PORT_KEY));
    if (port->http == NULL)
        return error_prefix(error, PORT_KEY);
    log_info("serving metrics for Prometheus on port %u of %s", http_server_port(port->http),
             settings.host);
    return 0;
}

struct prometheus_port *prometheus_port_new(struct loop *loop, struct config *config,
                                            struct jobmanager *jobmanager, struct error *error)
{
    struct prometheus_port *port;
    char *token = NULL;

    if (config->prometheus_class[0] != '\0' &&
        strstr(config->prometheus_class, ".PrometheusReporter") == NULL) {
        error_set(error, ERROR_INVALID,
                  "metrics.reporter.prom.factory.class is \"%s\", and Skink has only "
                  "org.apache.flink.metrics.prometheus.PrometheusReporterFactory",
                  config->prometheus_class);
        return NULL;
    }
    if (config->prometheus_token_file[0] != '\0' &&
        (token = secret_load_metrics_token(config, error)) == NULL)
        return NULL;
    port = NEW(struct prometheus_port);
    *port = (struct prometheus_port){loop, jobmanager, config->prometheus_names, NULL};
    if (listen_with(port, config, token, error) != 0) {
        free(port);
        port = NULL;
    }
    free(token);
    return port;
}

void prometheus_port_free(struct prometheus_port *port)
{
    if (port != NULL)
        http_server_free(port->http);
    free(port);
}
