#include "tests/hosts/hosts.h"

#include <unistd.h>

#include "tests/partition/network.h"

enum { COMMAND_TIMEOUT_MS = 300000 };

static const char *const names[] = {"a", "b", "c"};

struct command *hosts_start(struct scene *scene, const char *host, const char *line)
{
    return scene_start(scene, NULL, WORDS("ssh", "-oBatchMode=yes", host, line));
}

const char *hosts_must(struct scene *scene, const char *host, const char *line, const char *file,
                       int number)
{
    struct command *command = hosts_start(scene, host, line);

    process_wait(&command->process, COMMAND_TIMEOUT_MS);
    scene_assert_status(scene_finish(scene, command), 0, file, number);
    return command->out;
}

static void boot(struct scene *scene, const struct machine *machine, const char *name)
{
    struct command *sshd;

    machine_enter(machine);
    sshd = scene_start(scene, NULL,
                       WORDS("unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child",
                             "--mount-proc", "bash", scene_source(scene, "tests/hosts/boot.sh"),
                             name));
    machine_leave(machine);
    WAIT_UNTIL(file_contains(sshd->err_path, "listening") || process_wait(&sshd->process, 0));
    assert_contains(scene_read(scene, sshd->err_path), "listening");
}

int hosts_setup(void **state)
{
    struct machine *machines[COUNT_OF(names)];
    const char *entries[COUNT_OF(names)];
    struct network *network;
    struct scene *scene;

    if (geteuid() != 0) {
        print_error("This suite runs sshd and several users in namespaces, and needs root.\n");
        return -1;
    }
    if (network_isolate(state) != 0 || scene_setup(state) != 0)
        return -1;
    scene = *state;
    network = network_new(scene);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        machines[i] = network_add_machine(network);
        entries[i] = scene_printf(scene, "%s=%s", names[i], machines[i]->host);
    }
    assert_status(RUN(scene, "bash", scene_source(scene, "tests/hosts/prepare.sh"),
                      scene_installed(scene, "."), entries[0], entries[1], entries[2]),
                  0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        boot(scene, machines[i], names[i]);
    return 0;
}

int hosts_teardown(void **state)
{
    return *state != NULL ? scene_teardown(state) : 0;
}
