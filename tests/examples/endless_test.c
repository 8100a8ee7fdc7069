/* The examples on input that does not end. Each runs until it has shown what it should. */
#include <netinet/in.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/examples/example.h"

static void interrupt(struct scene *scene, struct command *run)
{
    process_signal(&run->process, SIGINT);
    assert_status(scene_finish(scene, run), 128 + SIGINT);
}

static void assert_prints_lines_like(struct scene *scene, struct command *run, const char *pattern)
{
    skink_str rest, line;
    const char *odd = NULL;
    regex_t regex;

    WAIT_UNTIL(count_of(printed(scene, run), "\n") >= 5);
    interrupt(scene, run);
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    for (rest = str_of(printed(scene, run)); str_cut(&rest, '\n', &line);) {
        const char *text = arena_str(&scene->arena, line).ptr;

        if (regexec(&regex, text, 0, NULL, 0) != 0)
            odd = text;
    }
    regfree(&regex);
    if (odd != NULL)
        fail_msg("\"%s\" is not like %s", odd, pattern);
}

static void top_speed_drives_two_cars(void **state)
{
    assert_prints_lines_like(*state, START(*state, "-p", "2", "TopSpeedWindowing.so"),
                             "^\\([01],([0-9]?[05]|100),[0-9]+\\.[0-9]+,[0-9]{13}\\)$");
}

static void window_join_invents_grades_and_salaries(void **state)
{
    assert_prints_lines_like(
        *state, START(*state, "-p", "2", "WindowJoin.so", "--rate", "100", "--windowSize", "100"),
        "^\\((tom|jerry|alice|bob|john|grace),[1-5],([1-9][0-9]{0,3}|10000)\\)$");
}

static void state_machine_alerts_on_wrong_events(void **state)
{
    assert_prints_lines_like(
        *state, START(*state, "-p", "2", "StateMachineExample.so", "--error-rate", "0.5"),
        "^ALERT [0-9]+(\\.[0-9]+){3} : (W -> [^b]|X -> [^bd]|Y -> [^e]|Z -> [^g])$");
}

static void word_count_watches_a_folder(void **state)
{
    struct command *run;

    scene_write(*state, "in/first", "one two\n");
    run = START(*state, "WordCount.so", "--input", "in", "--discovery-interval", "20 ms");
    WAIT_UNTIL(file_contains(run->out_path, "(two,1)"));
    assert_int_equal(
        rename(scene_write(*state, "second", "two\n"), scene_path(*state, "in/second")), 0);
    WAIT_UNTIL(file_contains(run->out_path, "(two,2)"));
    interrupt(*state, run);
    assert_string_equal(printed(*state, run), "(one,1)\n(two,1)\n(two,2)\n");
}

static int listen_on_loopback(uint16_t port)
{
    const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    assert_int_equal(bind(server, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(server, 1), 0);
    return server;
}

/* Over all windows, since the text may fall into two. */
static long total_of(const char *lines, const char *word)
{
    skink_str rest = str_of(lines), line;
    size_t length = strlen(word);
    long total = 0;

    while (str_cut(&rest, '\n', &line))
        if (strncmp(line.ptr, word, length) == 0 && strncmp(line.ptr + length, " : ", 3) == 0)
            total += strtol(line.ptr + length + 3, NULL, 10);
    return total;
}

static void socket_word_count_splits_at_each_space(void **state)
{
    static const char text[] = "Hi, hi hi\r\n hi\t\thi  \n\n  \nend\n";
    uint16_t port = scene_port(*state);
    int server = listen_on_loopback(port), peer = -1;
    struct command *run = START(*state, "-p", "2", "SocketWindowWordCount.so", "--hostname",
                                "127.0.0.1", "--port", scene_printf(*state, "%u", port));

    WAIT_UNTIL((peer = accept(server, NULL, NULL)) >= 0);
    assert_int_equal(write(peer, text, strlen(text)), strlen(text));
    WAIT_UNTIL(
        total_of(printed(*state, run), "end") == 1 && total_of(printed(*state, run), "hi") >= 4 &&
        total_of(printed(*state, run), "") >= 3 && total_of(printed(*state, run), "Hi,") == 1);
    close(peer);
    close(server);
    assert_status(scene_finish(*state, run), 0);
    assert_int_equal(total_of(printed(*state, run), "hi"), 4);
    assert_int_equal(total_of(printed(*state, run), ""), 3);
}

static void socket_word_count_explains_itself_without_a_port(void **state)
{
    const struct command *run = EXAMPLE(*state, "SocketWindowWordCount.so");

    assert_status(run, 0);
    assert_contains(run->err, "Usage: ");
    assert_string_equal(run->out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(top_speed_drives_two_cars),
        SCENE_TEST(window_join_invents_grades_and_salaries),
        SCENE_TEST(state_machine_alerts_on_wrong_events),
        SCENE_TEST(word_count_watches_a_folder),
        SCENE_TEST(socket_word_count_splits_at_each_space),
        SCENE_TEST(socket_word_count_explains_itself_without_a_port),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
