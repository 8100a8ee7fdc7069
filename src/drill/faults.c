#include "drill/faults.h"

const struct fault faults[] = {
    {"kill-leader", ACTION_KILL, HITS_LEADER, "SIGKILL to the leader"},
    {"stop-leader", ACTION_STOP, HITS_LEADER, "SIGTERM to the leader"},
    {"freeze-leader", ACTION_FREEZE, HITS_LEADER, "freeze the leader, and wake it once replaced"},
    {"kill-standby", ACTION_KILL, HITS_STANDBY, "SIGKILL to a standby"},
    {"stop-standby", ACTION_STOP, HITS_STANDBY, "SIGTERM to a standby"},
    {"freeze-standby", ACTION_FREEZE, HITS_STANDBY, "freeze a standby, and wake it once missed"},
    {"kill-taskmanager", ACTION_KILL, HITS_TASKMANAGER, "SIGKILL to a TaskManager"},
    {"stop-taskmanager", ACTION_STOP, HITS_TASKMANAGER, "SIGTERM to a TaskManager"},
    {"freeze-taskmanager", ACTION_FREEZE, HITS_TASKMANAGER,
     "freeze a TaskManager with its workers, then wake it"},
    {"kill-worker", ACTION_KILL, HITS_WORKER, "SIGKILL to a worker of the canary"},
    {"stop-worker", ACTION_STOP, HITS_WORKER, "SIGTERM to a worker of the canary"},
    {"freeze-worker", ACTION_FREEZE, HITS_WORKER, "freeze a worker of the canary, then wake it"},
    {"kill-leader-and-taskmanager", ACTION_KILL, HITS_LEADER | HITS_TASKMANAGER,
     "SIGKILL to both at once"},
    {"freeze-leader-and-taskmanager", ACTION_FREEZE, HITS_LEADER | HITS_TASKMANAGER,
     "freeze both at once, then wake them"},
    {"restart-zookeeper", ACTION_KILL, HITS_EACH_ZOOKEEPER,
     "kill and start each ZooKeeper server in turn"},
    /* Not a freeze: woken followers may rejoin a leader that still holds their proposals, after
     * which ZooKeeper 3.8.0 never commits again. */
    {"lose-quorum", ACTION_KILL, HITS_QUORUM,
     "kill most ZooKeeper servers for longer than a session"},
    {"kill-all", ACTION_KILL, HITS_ALL, "SIGKILL to every daemon and ZooKeeper server"},
};

const struct fault *fault_find(skink_str name)
{
    for (size_t i = 0; i < FAULT_COUNT; i++)
        if (str_is(name, faults[i].name))
            return &faults[i];
    return NULL;
}
