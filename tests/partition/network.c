#include "tests/partition/network.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

/* Machine N is N.2 in this block, which is set aside for tests, and its router is N.1. */
#define SUBNETS "198.18."

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;

    if (fd >= 0)
        close(fd);
    return written;
}

static bool become_root_of_own_namespaces(void)
{
    char user[32], group[32];

    snprintf(user, sizeof user, "0 %u 1", geteuid());
    snprintf(group, sizeof group, "0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

int network_isolate(void **state)
{
    const char *path = getenv("PATH");
    char *with_sbin;

    (void)state;
    if ((unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 && !become_root_of_own_namespaces()) ||
        mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) {
        print_error("cannot make network and mount namespaces: %s\n"
                    "This suite needs CAP_SYS_ADMIN, or a system that allows user namespaces.\n",
                    strerror(errno));
        return -1;
    }
    with_sbin = xprintf("%s:/usr/sbin:/sbin", path != NULL ? path : "/usr/bin:/bin");
    setenv("PATH", with_sbin, 1);
    free(with_sbin);
    return 0;
}

static void close_namespace(void *fd)
{
    close(*(int *)fd);
}

static void enter_new_namespace(struct scene *scene, int *fd)
{
    assert_int_equal(unshare(CLONE_NEWNET), 0);
    *fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    assert_true(*fd >= 0);
    scene_defer(scene, close_namespace, fd);
}

static void run_ip(struct scene *scene, const char *commands)
{
    assert_status(RUN(scene, "ip", "-batch", scene_write(scene, "ip-commands", commands)), 0);
}

static void run_nft(struct network *network, const char *commands)
{
    assert_status(RUN(network->scene, "nft", commands), 0);
}

struct network *network_new(struct scene *scene)
{
    struct network *network = ARENA_NEW(&scene->arena, struct network, 1);

    network->scene = scene;
    enter_new_namespace(scene, &network->router);
    assert_true(write_setting("/proc/sys/net/ipv4/ip_forward", "1"));
    run_nft(network, "add table ip router; "
                     "add chain ip router faults { type filter hook forward priority 0; }");
    return network;
}

struct machine *network_add_machine(struct network *network)
{
    struct scene *scene = network->scene;
    struct machine *machine = ARENA_NEW(&scene->arena, struct machine, 1);
    size_t number = ++network->machine_count;
    const char *gateway = scene_printf(scene, SUBNETS "%zu.1", number);
    const char *cable = scene_printf(scene, "cable%zu", number);

    machine->network = network;
    machine->host = scene_printf(scene, SUBNETS "%zu.2", number);
    enter_new_namespace(scene, &machine->namespace);
    run_ip(scene, scene_printf(scene,
                               "link add name eth0 type veth peer name %s netns /proc/%d/fd/%d\n"
                               "address add %s/24 dev eth0\n"
                               "link set lo up\n"
                               "link set eth0 up\n"
                               "route add default via %s\n",
                               cable, getpid(), network->router, machine->host, gateway));
    machine_leave(machine);
    run_ip(scene, scene_printf(scene, "address add %s/24 dev %s\nlink set %s up\n", gateway, cable,
                               cable));
    return machine;
}

void machine_enter(const struct machine *machine)
{
    assert_int_equal(setns(machine->namespace, CLONE_NEWNET), 0);
}

void machine_leave(const struct machine *machine)
{
    assert_int_equal(setns(machine->network->router, CLONE_NEWNET), 0);
}

void network_drop(const struct machine *from, const struct machine *to)
{
    run_nft(from->network, scene_printf(from->network->scene,
                                        "add rule ip router faults ip saddr %s ip daddr %s drop",
                                        from->host, to->host));
}

void network_cut(const struct machine *one, const struct machine *other)
{
    network_drop(one, other);
    network_drop(other, one);
}

void network_heal(struct network *network)
{
    run_nft(network, "flush chain ip router faults");
}
