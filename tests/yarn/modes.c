/* WordCount from and to HDFS in each mode. */
#include <signal.h>
#include <unistd.h>

#include "tests/yarn/yarn.h"

#define WEB_INTERFACE "JobManager Web Interface: "

static const char *prepare_input(struct scene *scene, const char *root)
{
    const char *path = scene_printf(scene, "%s/in", root);

    remote_put(hdfs_of(scene), path, "to be or\nnot to be\n");
    return path;
}

static void assert_counted(struct scene *scene, const char *folder)
{
    static const char *const lines[] = {"(to,1)\n",  "(be,1)\n", "(or,1)\n",
                                        "(not,1)\n", "(to,2)\n", "(be,2)\n"};
    struct fs *fs = hdfs_of(scene);
    const char *all = "";
    size_t length = 0;

    for (skink_str names = str_of(remote_names_in(scene, fs, folder)), name;
         str_cut(&names, '\n', &name);) {
        assert_int_not_equal(name.ptr[0], '.');
        all = scene_printf(
            scene, "%s%s", all,
            remote_get(scene, fs, scene_printf(scene, "%s/" STR_FORMAT, folder, STR_ARG(name))));
    }
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_contains(all, lines[i]);
        length += strlen(lines[i]);
    }
    assert_int_equal(strlen(all), length);
}

static const char *properties_path(struct scene *scene)
{
    return scene_printf(scene, "%s/.yarn-properties-%s", scene->folder, user_name());
}

/* As a person would, with what the staging folder has. */
static const char *fetch_page(struct scene *scene, const char *folder, const char *url)
{
    struct fs *fs = hdfs_of(scene);
    const char *token = remote_get(scene, fs, scene_printf(scene, "%s/token", folder));
    struct command *curl;

    assert_null(strstr(scene_read(scene, properties_path(scene)), token));
    scene_write(scene, "certificate.pem",
                remote_get(scene, fs, scene_printf(scene, "%s/certificate.pem", folder)));
    curl = RUN(scene, "curl", "-fsS", "--noproxy", "*", "--cacert", "certificate.pem", "-H",
               scene_printf(scene, "Authorization: Bearer %.64s", token), url);
    assert_status(curl, 0);
    return curl->out;
}

void a_session_serves_plain_commands(void **state)
{
    struct scene *scene = *state;
    const char *id, *folder, *url;
    struct command *run =
        ON_YARN(scene, "yarn-session", "-d", "-jm", CONTAINER_MB, "-tm", (CONTAINER_MB "m"), "-s",
                "2", "-nm", "my \"$session\"", "-qu", "small", "-D", "parallelism.default=3",
                "-Dresourcemanager.taskmanager-timeout=1s");

    assert_status(run, 0);
    id = application_of(scene, run);
    url = word_after(scene, run, WEB_INTERFACE);
    folder = scene_printf(scene, "%s/%s", staging_root(scene), id);
    assert_string_equal(hadoop_order("describe: %s", id),
                        "RUNNING UNDEFINED attempts=1 root.small my \"$session\"");
    assert_string_equal(hadoop_order("containers: %s", id), "0+0");
    assert_string_equal(hadoop_order("modes: %s", folder + fs_root_length(folder)),
                        "rwx------ rw-------");
    assert_contains(scene_read(scene, properties_path(scene)), id);
    assert_contains(fetch_page(scene, folder, url), "<html");

    assert_status(ON_YARN(scene, "run", word_count(scene), "--input",
                          prepare_input(scene, "hdfs:///session"), "--output",
                          "hdfs:///session/out"),
                  0);
    assert_counted(scene, "hdfs:///session/out");
    assert_true(jobmanager_has_logged(id, "(slots: 2,"));
    AWAIT_ANSWER("0+0", "containers: %s", id);

    run = ON_YARN(scene, "run", "-d", "-m", "yarn-cluster", "-yid", id, canary(scene), "--folder",
                  scene->folder);
    assert_status(run, 0);
    assert_contains(ON_YARN(scene, "list")->out, job_of(scene, run));
    assert_contains(fetch_page(scene, folder, scene_printf(scene, "%s/overview", url)),
                    "\"jobs-running\":1");
    assert_contains(fetch_page(scene, folder,
                               scene_printf(scene, "%s/jobs/%s/config", url, job_of(scene, run))),
                    "\"parallelism.default\":\"3\"");
    assert_contains(
        scene_finish(scene, yarn_client(scene, "HADOOP_USER_NAME=stranger", WORDS("list")))->err,
        scene_printf(scene, "%s belongs to the user \"%s\"", id, user_name()));
    assert_status(ON_YARN(scene, "cancel", job_of(scene, run)), 0);
    run = ON_YARN(scene, "yarn-session", "-q");
    assert_contains(run->out, "totalMemory 16384 totalCores 16");
    assert_contains(run->out, "small, Capacity: 0.5");

    assert_string_equal(hadoop_order("yarn application: -kill %s", id), "0");
    assert_nothing_is_left(scene);
    run = ON_YARN(scene, "list");
    assert_status(run, 1);
    assert_contains(run->err, properties_path(scene));
    assert_contains(run->err, scene_printf(scene, "%s was killed", id));
}

void a_session_ends_with_its_command(void **state)
{
    struct scene *scene = *state;
    struct command *own, *other;

    /* This one cannot remove its folder, so the next has to. */
    assert_status(ON_YARN(scene, "yarn-session", "-d"), 0);
    kill_youngest("deployed jobmanager", SIGKILL);
    WAIT_UNTIL(hadoop_order("living")[0] == '\0');
    assert_int_equal(unlink(properties_path(scene)), 0);

    own = yarn_client(scene, NULL, WORDS("yarn-session"));
    WAIT_UNTIL(access(properties_path(scene), F_OK) == 0);
    process_signal(&own->process, SIGTERM);
    assert_status(scene_finish(scene, own), 128 + SIGTERM);
    assert_int_not_equal(access(properties_path(scene), F_OK), 0);
    assert_nothing_is_left(scene);

    own = yarn_client(scene, NULL, WORDS("yarn-session", "-Dyarn.staging-directory=hdfs:///a=b"));
    WAIT_UNTIL(access(properties_path(scene), F_OK) == 0);
    assert_status(ON_YARN(scene, "list"), 0);
    other = RUN(scene, "sh", "-c", "echo stop | \"$@\"", "sh",
                scene_installed(scene, "bin/yarn-session.sh"), "-id", application_of(scene, own),
                "-Dyarn.staging-directory=hdfs:///a=b",
                scene_printf(scene, "-Denv.hadoop.conf.dir=%s", hadoop_conf_folder()));
    assert_status(other, 0);
    assert_contains(scene_finish(scene, own)->err, "Its user has stopped the session.");
    assert_int_not_equal(access(properties_path(scene), F_OK), 0);
    assert_string_equal(remote_names_in(scene, hdfs_of(scene), "hdfs:///a=b"), "");
}

void a_job_gets_a_cluster_of_its_own(void **state)
{
    struct scene *scene = *state;
    struct command *run = ON_YARN(
        scene, "run", "-m", "yarn-cluster", "-yjm", CONTAINER_MB, "-ytm", CONTAINER_MB, "-ys", "2",
        "-yn", "2", "-ynm", "counting", "-yqu", "default", "-p", "2", word_count(scene), "--input",
        prepare_input(scene, "hdfs:///job"), "--output", "hdfs:///job/out");
    const char *id;

    assert_status(run, 0);
    assert_counted(scene, "hdfs:///job/out");
    assert_nothing_is_left(scene);
    assert_string_equal(hadoop_order("describe: %s", application_of(scene, run)),
                        "FINISHED SUCCEEDED attempts=1 root.default counting");

    run = ON_YARN(scene, "run", "-d", "-t", "yarn-per-job", "-ys", "2", "-yn", "2",
                  "-Dresourcemanager.taskmanager-timeout=1h", canary(scene), "--folder",
                  scene->folder);
    assert_status(run, 0);
    id = application_of(scene, run);
    AWAIT_ANSWER("2+0", "containers: %s", id);
    assert_contains(ON_YARN(scene, "list", "-t", "yarn-per-job")->err, "-yid");
    assert_contains(ON_YARN(scene, "list", "-t", "yarn-per-job", "-yid", id)->out,
                    job_of(scene, run));
    scene_write(scene, "stop", "");
    assert_nothing_is_left(scene);
}

void an_application_runs_in_its_master(void **state)
{
    struct scene *scene = *state;
    struct command *run =
        ON_YARN(scene, "run-application", "-t", "yarn-application", word_count(scene), "--input",
                prepare_input(scene, "hdfs:///an application's \"$files\""), "--output",
                "hdfs:///application");

    assert_status(run, 0);
    assert_contains(run->out, WEB_INTERFACE "https://localhost:");
    assert_counted(scene, "hdfs:///application");
    assert_true(jobmanager_has_logged(application_of(scene, run), "calling the entry function"));
    assert_nothing_is_left(scene);

    run = ON_YARN(scene, "run-application", "-t", "yarn-application", "-c", "absent",
                  word_count(scene));
    assert_status(run, 1);
    assert_contains(run->err, "absent");
    assert_contains(hadoop_order("describe: %s", application_of(scene, run)), "FINISHED FAILED");
    assert_nothing_is_left(scene);
}
