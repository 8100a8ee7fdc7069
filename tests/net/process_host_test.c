/* The real worker host. It starts this very program, which then plays the worker. */
#include <dirent.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"
#include "net/address.h"
#include "rig.h"
#include "taskmanager/data_port.h"
#include "taskmanager/process_host.h"
#include "taskmanager/program_cache.h"
#include "tests/support/scene.h"

#define JOB_ID "0123456789abcdef0123456789abcdef"

/* What the test tells the worker to do. It answers WORKER_INIT and the first two with a text. */
enum order { ORDER_LIST_DESCRIPTORS = 100, ORDER_TAKE_CALLER, ORDER_CRASH, ORDER_EXIT, ORDER_HANG };

/* ---- The worker ---- */

static void answer(const char *text)
{
    uint32_t header[] = {htole32(strlen(text)), htole32(WORKER_REPORT)};

    CHECK(write(WORKER_FD_CONTROL, header, sizeof header) == sizeof header);
    dprintf(WORKER_FD_CONTROL, "%s", text);
}

static void answer_init(skink_bytes body)
{
    struct arena arena = {0};
    struct error error;
    worker_init init;

    CHECK(record_decode(skink_type_of(worker_init), body, &arena, &init, &error) == 0);
    answer(arena_printf(&arena, "%d " STR_FORMAT, getpid(), STR_ARG(init.program)).ptr);
    arena_free(&arena);
}

static void list_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    struct buffer text = {0};

    CHECK(listing != NULL);
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;)
        if (entry->d_name[0] != '.' && atoi(entry->d_name) != dirfd(listing))
            buffer_printf(&text, "%s ", entry->d_name);
    answer(buffer_text(&text));
    buffer_free(&text);
    closedir(listing);
}

static void take_caller(void)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
    char text[16] = "";
    struct msghdr message = {.msg_iov = &(struct iovec){text, 1},
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof space};
    int fd;

    CHECK(recvmsg(WORKER_FD_HANDOFF, &message, 0) == 1);
    memcpy(&fd, CMSG_DATA((struct cmsghdr *)space), sizeof fd);
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    CHECK(read(fd, text, sizeof text - 1) > 0);
    answer(text);
}

static void obey(uint32_t kind, skink_bytes body)
{
    if (kind == WORKER_INIT) {
        answer_init(body);
    } else if (kind == ORDER_LIST_DESCRIPTORS) {
        list_descriptors();
    } else if (kind == ORDER_TAKE_CALLER) {
        take_caller();
    } else if (kind == ORDER_CRASH) {
        answer("last words");
        dprintf(WORKER_FD_CRASH, "operator \"Map\"\nframe 1\nframe 2\n");
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    } else {
        /* When it exits, it leaves a child that holds all its descriptors. */
        if (kind == ORDER_EXIT && fork() > 0)
            _exit(7);
        if (kind == ORDER_HANG)
            answer("hanging");
        for (;;)
            pause();
    }
}

static int play_worker(void)
{
    uint32_t header[2];
    uint8_t body[4096];

    while (recv(WORKER_FD_CONTROL, header, sizeof header, MSG_WAITALL) == sizeof header) {
        ssize_t size = le32toh(header[0]);

        CHECK(size == 0 || recv(WORKER_FD_CONTROL, body, (size_t)size, MSG_WAITALL) == size);
        obey(le32toh(header[1]), bytes_of(body, (size_t)size));
    }
    return EXIT_SUCCESS;
}

/* ---- The TaskManager ---- */

struct job {
    struct stage *stage;
    struct worker_handle *handle;
    bool needs_program, exited;
    const char *said; /* last */
    pid_t pid;
    const char *program;
    struct worker_exit exit;
    struct error not_started;
};

struct stage {
    struct scene *scene;
    struct rig *rig;
    struct worker_host *host;
};

static void on_needs_program(void *arg)
{
    ((struct job *)arg)->needs_program = true;
}

static void on_started(void *arg)
{
    assert_null(((struct job *)arg)->said);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct job *job = arg;

    assert_false(job->exited || kind != WORKER_REPORT);
    job->said = scene_printf(job->stage->scene, "%.*s", (int)body.len, (const char *)body.ptr);
}

static void on_exited(void *arg, const struct worker_exit *exit)
{
    struct job *job = arg;

    assert_false(job->exited);
    job->exited = true;
    job->exit = *exit;
    job->exit.place = scene_printf(job->stage->scene, "%s", exit->place);
    job->exit.backtrace = scene_printf(job->stage->scene, "%s", exit->backtrace);
    if (exit->not_started != NULL)
        job->not_started = *exit->not_started;
}

static void close_job(void *arg)
{
    struct job *job = arg;

    if (job->handle != NULL)
        job->handle->host->ops->close(job->handle);
    job->handle = NULL;
}

static void strike(void *arg)
{
    struct stage *stage = arg;

    process_host_free(stage->host);
    if (stage->rig != NULL)
        rig_tear_down((void **)&stage->rig);
    *stage = (struct stage){.scene = stage->scene};
}

static struct stage *set_stage(struct scene *scene)
{
    struct stage *stage = ARENA_NEW(&scene->arena, struct stage, 1);
    struct config *config = config_new();
    struct error error;

    stage->scene = scene;
    rig_set_up((void **)&stage->rig);
    assert_int_equal(config_set(config, "io.tmp.dirs", scene_path(scene, "tmp"), &error), 0);
    stage->host = process_host_new(stage->rig->loop, config, &stage->rig->key, &error);
    config_free(config);
    scene_defer(scene, strike, stage);
    REQUIRE(stage->host != NULL, &error);
    return stage;
}

static struct job *open_job(struct stage *stage, const char *program)
{
    static const struct worker_handlers handlers = {on_needs_program, on_started, on_received,
                                                    on_exited};
    struct job *job = ARENA_NEW(&stage->scene->arena, struct job, 1);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char hex[2 * sizeof digest + 1];

    SHA256((const uint8_t *)program, strlen(program), digest);
    OPENSSL_buf2hexstr_ex(hex, sizeof hex, NULL, digest, sizeof digest, '\0');
    job->stage = stage;
    job->handle = stage->host->ops->open(
        stage->host, &(struct worker_spec){JOB_ID, hex, .graph = bytes_of("graph", 5)}, &handlers,
        job);
    scene_defer(stage->scene, close_job, job);
    return job;
}

static void provide(struct job *job, const char *program)
{
    struct buffer bytes = {0};

    buffer_printf(&bytes, "%s", program);
    job->handle->host->ops->provide_program(job->handle, &bytes);
}

static struct job *start_job(struct stage *stage, const char *program)
{
    struct job *job = open_job(stage, program);
    char *rest;

    RIG_AWAIT(stage->rig, job->needs_program || job->said != NULL);
    if (job->needs_program)
        provide(job, program);
    RIG_AWAIT(stage->rig, job->said != NULL);
    job->pid = (pid_t)strtol(job->said, &rest, 10);
    job->program = rest + 1;
    return job;
}

static void order(struct job *job, enum order order)
{
    job->said = NULL;
    job->handle->host->ops->send(job->handle, order, bytes_of(NULL, 0));
    RIG_AWAIT(job->stage->rig, job->said != NULL || job->exited);
}

static int call(struct stage *stage, const char *text)
{
    struct error error;
    uint16_t port;
    int fd;

    free(address_split(stage->host->data_address, &port, &error));
    fd = raw_connect(port);
    dprintf(fd, "%s", text);
    return fd;
}

/* A zombie that is another's to reap counts as gone. */
static bool is_gone(struct scene *scene, pid_t pid)
{
    return kill(pid, 0) != 0 || file_contains(scene_printf(scene, "/proc/%d/stat", pid), ") Z ");
}

static void a_worker_gets_its_program_and_only_its_descriptors(void **state)
{
    int inheritable = dup(STDERR_FILENO);
    struct job *job = start_job(set_stage(*state), "the code");

    close(inheritable);
    assert_string_equal(scene_read(*state, job->program), "the code");
    order(job, ORDER_LIST_DESCRIPTORS);
    assert_string_equal(job->said, "0 1 2 3 4 5 ");
    assert_int_equal(getpgid(job->pid), job->pid);
}

static void the_cache_keeps_the_latest_programs(void **state)
{
    struct stage *stage = set_stage(*state);
    struct job *first = start_job(stage, "first"), *again;

    close_job(first);
    again = start_job(stage, "first");
    assert_true(first->needs_program && !again->needs_program);
    close_job(again);
    for (int i = 0; i < PROGRAM_CACHE_IDLE_MAX; i++)
        close_job(start_job(stage, scene_printf(*state, "program %d", i)));
    RIG_AWAIT(stage->rig, access(first->program, F_OK) != 0);
    assert_true(start_job(stage, "first")->needs_program);
}

static void a_program_with_another_hash_never_runs(void **state)
{
    struct stage *stage = set_stage(*state);
    struct job *job = open_job(stage, "the code");

    RIG_AWAIT(stage->rig, job->needs_program);
    provide(job, "other code");
    RIG_AWAIT(stage->rig, job->exited);
    assert_int_equal(job->not_started.code, ERROR_CORRUPT);
    assert_null(job->said);
}

static void a_crash_is_reported_after_the_last_message(void **state)
{
    struct job *job = start_job(set_stage(*state), "code");

    order(job, ORDER_CRASH);
    RIG_AWAIT(job->stage->rig, job->exited);
    assert_string_equal(job->said, "last words");
    assert_int_equal(job->exit.signal, SIGSEGV);
    assert_string_equal(job->exit.place, "operator \"Map\"");
    assert_string_equal(job->exit.backtrace, "frame 1\nframe 2\n");
}

static void an_exit_is_noticed_although_a_child_lives_on(void **state)
{
    struct job *job = start_job(set_stage(*state), "code");

    order(job, ORDER_EXIT);
    assert_true(job->exited);
    assert_int_equal(job->exit.signal, 0);
    assert_int_equal(job->exit.status, 7);
}

static void a_stopped_worker_can_be_killed(void **state)
{
    struct job *job = start_job(set_stage(*state), "code");

    kill(job->pid, SIGSTOP);
    job->handle->host->ops->kill(job->handle);
    RIG_AWAIT(job->stage->rig, job->exited);
    assert_int_equal(job->exit.signal, SIGKILL);
    assert_string_equal(job->exit.place, "");
}

static void a_dismissed_worker_exits_or_is_killed(void **state)
{
    struct stage *stage = set_stage(*state);
    struct job *job = start_job(stage, "code");

    stage->host->ops->dismiss(job->handle);
    RIG_AWAIT(stage->rig, job->exited);
    assert_true(is_gone(*state, job->pid));
    close_job(job);

    job = start_job(stage, "code");
    order(job, ORDER_HANG);
    stage->host->ops->dismiss(job->handle);
    RIG_AWAIT(stage->rig, job->exited);
    assert_int_equal(job->exit.signal, SIGKILL);
}

static void closing_leaves_no_process_and_no_file(void **state)
{
    struct stage *stage = set_stage(*state);
    struct job *hanging = start_job(stage, "a"), *storing = open_job(stage, "b");

    order(hanging, ORDER_HANG);
    provide(storing, "b");
    close_job(storing);
    close_job(hanging);
    close_job(open_job(stage, "c"));
    strike(stage);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_string_equal(RUN(*state, "ls", "-A", "tmp")->out, "");
}

static void a_worker_dies_with_its_host(void **state)
{
    int news[2];
    pid_t host, worker;

    assert_int_equal(pipe(news), 0);
    host = fork();
    if (host == 0) {
        struct job *job = start_job(set_stage(*state), "code");

        order(job, ORDER_HANG);
        CHECK(write(news[1], &job->pid, sizeof job->pid) > 0);
        raise(SIGKILL);
    }
    close(news[1]);
    assert_int_equal(read(news[0], &worker, sizeof worker), sizeof worker);
    close(news[0]);
    assert_int_equal(waitpid(host, NULL, 0), host);
    WAIT_UNTIL(is_gone(*state, worker));
}

static void callers_reach_the_worker_that_they_name(void **state)
{
    struct stage *stage = set_stage(*state);
    struct job *job = start_job(stage, "code");
    int idle[LIMIT_INTERNAL_STRANGERS];
    int lost = call(stage, "../../../../../../../../../../.."), caller;

    RIG_AWAIT(stage->rig, raw_is_closed(lost));
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        idle[i] = call(stage, "0123");
    caller = call(stage, "0123456789");
    RIG_AWAIT(stage->rig, raw_is_closed(idle[0]));
    dprintf(caller, "%shello", &JOB_ID[10]);
    order(job, ORDER_TAKE_CALLER);
    assert_string_equal(job->said, "hello");
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        close(idle[i]);
    close(caller);
    close(lost);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void a_full_stdout_does_not_hold_up_the_loop(void **state)
{
    enum { SIZE = 1 << 20 };
    struct stage *stage = set_stage(*state);
    char *text = ARENA_NEW(&stage->scene->arena, char, SIZE), space[1 << 16];
    int saved = dup(STDOUT_FILENO), pair[2];
    bool *done = ARENA_NEW(&stage->scene->arena, bool, 1), done_early;
    ssize_t taken = 0;

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    dup2(pair[1], STDOUT_FILENO);
    stage->host->ops->print(stage->host, bytes_of(text, SIZE), set_flag, done);
    rig_turn(stage->rig);
    done_early = *done;
    while (taken < SIZE)
        taken += read(pair[0], space, sizeof space);
    RIG_AWAIT(stage->rig, *done);
    dup2(saved, STDOUT_FILENO);
    assert_false(done_early);
    close(saved);
    close(pair[0]);
    close(pair[1]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_worker_gets_its_program_and_only_its_descriptors),
        SCENE_TEST(the_cache_keeps_the_latest_programs),
        SCENE_TEST(a_program_with_another_hash_never_runs),
        SCENE_TEST(a_crash_is_reported_after_the_last_message),
        SCENE_TEST(an_exit_is_noticed_although_a_child_lives_on),
        SCENE_TEST(a_stopped_worker_can_be_killed),
        SCENE_TEST(a_dismissed_worker_exits_or_is_killed),
        SCENE_TEST(closing_leaves_no_process_and_no_file),
        SCENE_TEST(a_worker_dies_with_its_host),
        SCENE_TEST(callers_reach_the_worker_that_they_name),
        SCENE_TEST(a_full_stdout_does_not_hold_up_the_loop),
    };

    if (argc == 2 && strcmp(argv[1], "worker") == 0)
        return play_worker();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
