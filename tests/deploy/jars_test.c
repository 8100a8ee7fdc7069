/* /jars, as curl uses it. */
#include "rest/multipart.h"
#include "tests/cli/probing.h"

struct site {
    struct cluster *cluster;
    const struct sandbox_daemon *asked;
};

static void release_json(void *value)
{
    json_decref(value);
}

/* Asserts the status, and gives the answer. `flag` and `value` are for curl. */
static json_t *ask(struct site *site, int status, const char *path, const char *flag,
                   const char *value)
{
    struct scene *scene = site->cluster->scene;
    struct command *curl = RUN(
        scene, "curl", "-sS", "--noproxy", "*", "--path-as-is", "-w", "%{stderr}%{http_code}", "-H",
        scene_printf(scene, "Authorization: Bearer %s", site->cluster->token), flag, value,
        scene_printf(scene, "http://" SANDBOX_HOST ":%u%s", site->asked->port.number, path));
    json_t *answer = json_loads(curl->out, 0, NULL);

    scene_defer(scene, release_json, answer);
    if (strcmp(curl->err, scene_printf(scene, "%d", status)) != 0)
        fail_msg("%s: %s %s", path, curl->err, curl->out);
    return answer;
}

static const char *complaint(const json_t *answer)
{
    return json_string_value(json_array_get(json_object_get(answer, "errors"), 0));
}

/* Returns the upload's path in the API. */
static const char *upload(struct site *site, const char *file, const char *name)
{
    struct scene *scene = site->cluster->scene;
    json_t *answer = ask(site, 200, "/jars/upload", "-F",
                         scene_printf(scene, "jarfile=@%s;filename=%s", file, name));

    assert_string_equal(json_text_at(answer, "status"), "success");
    return scene_printf(scene, "/v1/jars%s", strrchr(json_text_at(answer, "filename"), '/'));
}

static void check_refusals(struct site *site, const char *run)
{
    struct scene *scene = site->cluster->scene;

    scene_write(scene, "text.jar", "PK");
    assert_contains(complaint(ask(site, 400, "/jars/upload", "-F", "jarfile=@text.jar")),
                    "no shared object");
    assert_contains(complaint(ask(site, 400, "/jars/upload", "-d", "{}")), "received 0");
    assert_contains(complaint(ask(site, 500, "/jars/no.so/run", "-d", "{}")), "does not exist");
    ask(site, 400, "/jars/..", "-X", "DELETE");
    ask(site, 400, "/jars/..%2Fjobs", "-X", "DELETE");
    assert_contains(complaint(ask(site, 400, run, "-d", "{")), "JSON");
    assert_contains(complaint(ask(site, 400, run, "-d", "{\"entryClass\":\"no\"}")), "\"no\"");
    assert_contains(complaint(ask(site, 400, run, "-d", "{\"parallelism\":0}")), "parallelism");
    assert_contains(
        complaint(ask(site, 400, run, "-d", "{\"flinkConfiguration\":{\"rest.port\":\"1\"}}")),
        "rest.port");
}

static void an_upload_is_planned_and_run_and_outlives_its_leader(void **state)
{
    struct scene *scene = *state;
    struct cluster *cluster = cluster_start(
        scene, &(struct cluster_plan){1, 2, 1, WORDS("taskmanager.numberOfTaskSlots: 2")});
    struct site site = {cluster, cluster->jobmanagers[1]};
    const char *jar = upload(&site, test_job(scene, "probe"), "../../my <job>.so");
    const char *run = scene_printf(scene, "%s/run", jar), *body, *id;
    json_t *files, *plan;

    assert_contains(jar, "_my__job_.so");
    assert_string_equal(RUN(scene, "find", ".", "-name", "my*.so")->out, "");
    check_refusals(&site, run);
    process_kill(&cluster->jobmanagers[0]->process);
    WAIT_UNTIL(cluster_count(cluster, "taskmanagers") == 1);

    files = json_object_get(ask(&site, 200, "/jars", "-X", "GET"), "files");
    assert_int_equal(json_array_size(files), 1);
    assert_string_equal(json_text_at(json_array_get(files, 0), "name"), "my <job>.so");
    assert_int_equal(json_array_size(json_object_get(json_array_get(files, 0), "entry")), 1);
    plan = ask(&site, 200, scene_printf(scene, "%s/plan?entry-class=two_jobs", jar), "-X", "GET");
    assert_string_equal(json_text_at(json_object_get(plan, "plan"), "name"), "First");

    body = scene_printf(scene, "{\"parallelism\":2,\"programArgs\":\"--count 7 --output '%s'\"}",
                        scene_path(scene, "o ut"));
    id = json_text_at(ask(&site, 200, run, "-d", body), "jobid");
    WAIT_UNTIL(job_is(cluster, id, "FINISHED"));
    assert_int_equal(assert_ticks_exact(committed(scene, "o ut"), 2), 14);
    ask(&site, 400, run, "-d", scene_printf(scene, "{\"jobId\":\"%s\"}", id));

    ask(&site, 200, jar, "-X", "DELETE");
    ask(&site, 400, jar, "-X", "DELETE");
    assert_int_equal(
        json_array_size(json_object_get(ask(&site, 200, "/jars", "-X", "GET"), "files")), 0);
}

static void a_form_is_read_whole_or_refused(void **state)
{
    static const char type[] = "multipart/form-data; charset=x; Boundary=\"b\"";
    static const char body[] =
        "preamble\r\n--b\r\nContent-Disposition: form-data; name=\"filename\"\r\n\r\nfield\r\n"
        "--b\r\ncontent-disposition: form-data; name=\"a;b\"; filename=\"x=;.so\"\r\n"
        "Content-Type: text/plain\r\n\r\n\r\n-b\0\r\n\r\n--b--";
    struct multipart_file file;
    struct error error;

    (void)state;
    assert_int_equal(multipart_find_files(type, bytes_of(body, sizeof body - 1), &file, &error), 1);
    assert_true(str_is(file.name, "x=;.so"));
    assert_int_equal(file.content.len, 7);
    assert_memory_equal(file.content.ptr, "\r\n-b\0\r\n", 7);
    for (size_t size = 0; size < sizeof body - 1; size++)
        assert_int_equal(multipart_find_files(type, bytes_of(body, size), &file, &error), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_form_is_read_whole_or_refused),
        SCENE_TEST(an_upload_is_planned_and_run_and_outlives_its_leader),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
