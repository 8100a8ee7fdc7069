#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fs/remote.h"

/* Until either side closes, or the third answer begins. */
static void relay(int client, int server)
{
    struct pollfd ends[] = {{client, POLLIN, 0}, {server, POLLIN, 0}};
    bool awaits_answer = false;
    char bytes[64 << 10];
    int answers = 0;

    while (poll(ends, 2, -1) > 0) {
        bool is_request = ends[0].revents != 0;
        ssize_t size = read(is_request ? client : server, bytes, sizeof bytes);
        bool is_interim = !is_request && size > 0 && strncmp(bytes, "HTTP/1.1 100", 12) == 0;

        if (size <= 0 || (!is_request && !is_interim && awaits_answer && ++answers == 3) ||
            send(is_request ? server : client, bytes, (size_t)size, MSG_NOSIGNAL) != size)
            return;
        awaits_answer = is_request || is_interim;
    }
}

static int connect_to(uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);

    return connect(server, (struct sockaddr *)&address, sizeof address) == 0 ? server : -1;
}

static void end_relay(void *pid)
{
    kill(*(pid_t *)pid, SIGKILL);
    waitpid(*(pid_t *)pid, NULL, 0);
}

/* It serves one connection at a time, which is all that one thread's requests need. */
uint16_t remote_lossy_relay(struct scene *scene, uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(scene_port(scene)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    pid_t *pid = ARENA_NEW(&scene->arena, pid_t, 1);

    assert_true(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                listen(listener, 8) == 0);
    *pid = fork();
    assert_true(*pid >= 0);
    while (*pid == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
        int client = accept(listener, NULL, NULL), server = connect_to(port);

        relay(client, server);
        close(client);
        close(server);
    }
    close(listener);
    scene_defer(scene, end_relay, pid);
    return ntohs(address.sin_port);
}
