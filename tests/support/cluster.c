#include "tests/support/cluster.h"

static void free_sandbox(void *sandbox)
{
    sandbox_free(sandbox);
}

static bool is_answering(struct cluster *cluster, struct sandbox_daemon *jobmanager)
{
    if (process_wait(&jobmanager->process, 0))
        scene_fail(scene_read(cluster->scene, jobmanager->log), __FILE__, __LINE__);
    return cluster_get(cluster, jobmanager, "/overview") != NULL;
}

struct cluster *cluster_start(struct scene *scene, const struct cluster_plan *plan)
{
    struct cluster *cluster = ARENA_NEW(&scene->arena, struct cluster, 1);
    struct sandbox_settings settings = {scene_installed(scene, "bin/skink"),
                                        scene_path(scene, "cluster"), plan->zookeepers,
                                        plan->lines};
    const char *token;
    struct error error;

    cluster->scene = scene;
    cluster->sandbox = sandbox_new(&settings, &error);
    REQUIRE(cluster->sandbox != NULL, &error);
    scene_defer(scene, free_sandbox, cluster->sandbox);
    token = scene_read(scene, scene_path(scene, "cluster/token"));
    cluster->token = scene_printf(scene, "%.*s", (int)strcspn(token, "\n"), token);
    for (size_t i = 0; i < plan->jobmanagers; i++) {
        struct sandbox_daemon *jobmanager = cluster_add(cluster, SANDBOX_JOBMANAGER);

        WAIT_UNTIL(is_answering(cluster, jobmanager));
    }
    for (size_t i = 0; i < plan->taskmanagers; i++)
        cluster_add(cluster, SANDBOX_TASKMANAGER);
    WAIT_UNTIL(plan->jobmanagers == 0 ||
               cluster_count(cluster, "taskmanagers") == (json_int_t)plan->taskmanagers);
    return cluster;
}

struct sandbox_daemon *cluster_add(struct cluster *cluster, enum sandbox_role role)
{
    struct error error;
    struct sandbox_daemon *daemon = sandbox_add(cluster->sandbox, role, &error);

    REQUIRE(daemon != NULL, &error);
    if (role == SANDBOX_JOBMANAGER)
        cluster->jobmanagers[cluster->jobmanager_count++] = daemon;
    else
        cluster->taskmanagers[cluster->taskmanager_count++] = daemon;
    return daemon;
}

void cluster_restart(struct cluster *cluster, struct sandbox_daemon *daemon)
{
    struct error error;

    assert_true(process_wait(&daemon->process, PATIENCE_MS));
    REQUIRE(sandbox_restart(cluster->sandbox, daemon, &error) == 0, &error);
}

struct command *cluster_client(struct cluster *cluster, const char *const *words)
{
    size_t count = 0;
    const char **all;

    while (words[count] != NULL)
        count++;
    all = ARENA_NEW(&cluster->scene->arena, const char *, count + 2);
    all[0] = cluster->sandbox->program;
    memcpy(all + 1, words, count * sizeof *words);
    return scene_start(cluster->scene, cluster->sandbox->variables, all);
}

static void free_json(void *json)
{
    json_decref(json);
}

static json_t *get_from(struct cluster *cluster, uint16_t port, const char *path)
{
    const char *address = scene_printf(cluster->scene, SANDBOX_HOST ":%u", port), *text, *body;
    struct buffer reply = {0};
    json_t *json = NULL;

    port_ask(address,
             scene_printf(cluster->scene,
                          "GET %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n"
                          "Connection: close\r\n\r\n",
                          path, address, cluster->token),
             &reply);
    text = buffer_text(&reply);
    body = strstr(text, "\r\n\r\n");
    if (body != NULL && strncmp(text, "HTTP/1.1 200", strlen("HTTP/1.1 200")) == 0)
        json = json_loads(body, 0, NULL);
    scene_defer(cluster->scene, free_json, json);
    buffer_free(&reply);
    return json;
}

json_t *cluster_get(struct cluster *cluster, const struct sandbox_daemon *jobmanager,
                    const char *path)
{
    json_t *json = NULL;

    if (jobmanager != NULL)
        return get_from(cluster, jobmanager->port.number, path);
    for (size_t i = 0; json == NULL && i < cluster->jobmanager_count; i++)
        json = get_from(cluster, cluster->jobmanagers[i]->port.number, path);
    return json;
}

json_int_t cluster_count(struct cluster *cluster, const char *field)
{
    json_t *number = json_object_get(cluster_get(cluster, NULL, "/overview"), field);

    return json_is_integer(number) ? json_integer_value(number) : -1;
}
