# Skink's settings. Each option is shown with its default: to change one, remove the "#"
# before its key. Keys may also be nested. skink-config(5) has the details.

# ---- JobManager ----

# The host at which TaskManagers reach the JobManager. With ZooKeeper, each JobManager publishes its
# own value.
# Default: localhost; with ZooKeeper, its name in masters or the address that leads to it.
#jobmanager.rpc.address:

# The JobManager's port in a cluster without ZooKeeper.
#jobmanager.rpc.port: 6123

# Where the JobManager listens for TaskManagers and other JobManagers.
# Default: jobmanager.rpc.address if that is loopback, or else every interface.
#jobmanager.bind-host:

# ---- TaskManager ----

# The host at which other TaskManagers reach this one.
# Default: its name in workers, or the address that leads to the JobManager or ZooKeeper.
#taskmanager.host:

# Where the TaskManager listens for records.
# Default: taskmanager.host if that is loopback, or else every interface.
#taskmanager.bind-host:

# The port on which all of a TaskManager's jobs receive records. 0 takes any free one.
#taskmanager.data.port: 0

# How many parallel slices of jobs a TaskManager runs. One for each core is a good start.
#taskmanager.numberOfTaskSlots: 1

# How long a TaskManager keeps its jobs running while it hears no leader. Then it stops their
# workers, and goes on looking for one.
#taskmanager.registration.timeout: 5 min

# Where a TaskManager keeps the shared objects of running jobs; the file system must allow
# execution. Of several folders, the first is used.
# Default: $TMPDIR, or else /tmp.
#io.tmp.dirs:

# The name by which a driver knows a TaskManager that it has started.
#taskmanager.resource-id:

# ---- External resources ----

# The names of the resources whose devices a TaskManager offers, such as gpu, with semicolons
# between. Each stands for NAME in the next keys.
#external-resources:

# How many devices a TaskManager offers. A discovery script needs it.
# Default: all that OpenCL finds.
#external-resource.NAME.amount:

# How many slots may share a device. With 1, each has one to itself.
# Default: all of the TaskManager's.
#external-resource.NAME.slots-per-device:

# Which OpenCL devices are offered. With any, it is those of the first of the other three types that
# the machine has.
# One of: gpu, accelerator, cpu, any.
#external-resource.NAME.param.device-type: gpu

# A program that finds the devices in place of OpenCL. It is given the amount, and prints a line of
# their indexes with commas between.
#external-resource.NAME.param.discovery-script.path:

# What the discovery script is given after the amount, with spaces between.
#external-resource.NAME.param.discovery-script.args:

# The resource type, such as yarn.io/gpu, of which each TaskManager's container on YARN asks for the
# amount.
#external-resource.NAME.yarn.config-key:

# ---- Deployment ----

# Who starts TaskManagers: the operator, or with local the JobManager, as its own child processes
# and as many as its jobs need. The targets on YARN set yarn.
# One of: standalone, local, yarn.
#resourcemanager.driver: standalone

# How long a driver keeps a TaskManager that no job needs.
#resourcemanager.taskmanager-timeout: 30 s

# How long a new job waits for TaskManagers in a cluster that has a driver, or that exists for one
# job or application.
#slot.request.timeout: 5 min

# Whether a session cluster has /jars.
#web.submit.enable: true

# Where the uploads to /jars are kept.
# Default: high-availability.storageDir, or else a folder that goes with the JobManager.
#web.upload.dir:

# ---- Failure detection ----

# How often the leader and a TaskManager tell each other that they are alive.
#heartbeat.interval: 500 ms

# The silence after which a peer counts as lost. A process that dies is noticed at once from its
# connection; this is for one that is frozen or cut off.
#heartbeat.timeout: 2500 ms

# ---- High availability ----

# With zookeeper, any number of JobManagers elect a leader, and jobs outlive it.
# One of: none, zookeeper.
#high-availability.type: none

# A folder that all JobManagers share, for job graphs and shared objects. Needed with ZooKeeper.
#high-availability.storageDir:

# Keeps apart the clusters that share a ZooKeeper ensemble.
#high-availability.cluster-id: /default

# The ZooKeeper servers, as HOST:PORT with commas between. Needed with ZooKeeper.
#high-availability.zookeeper.quorum:

# The znode under which clusters keep their metadata.
#high-availability.zookeeper.path.root: /skink

# How long a silent leader keeps its ZooKeeper session. Servers hold this between 2 and 20 of their
# ticks unless they are told otherwise.
#high-availability.zookeeper.client.session-timeout: 4 s

# A PEM file with the authority of the ZooKeeper servers. With this and the next two, connections to
# them use TLS. That needs a client library which has it, and Debian's has not.
#high-availability.zookeeper.ssl.ca-file:

# A PEM file with the certificate chain that Skink shows to ZooKeeper.
#high-availability.zookeeper.ssl.cert-file:

# A PEM file with that certificate's private key, without a password.
#high-availability.zookeeper.ssl.key-file:

# A JobManager's port in a cluster with ZooKeeper. 0 takes any free one.
#high-availability.jobmanager.port: 0

# ---- Jobs ----

# Where a job runs: on the configured cluster; on a private one inside skink run; or on a cluster of
# processes on this machine that is started for one job, or by skink run-application for one entry
# function; or on YARN, as skink-yarn(7) describes.
# One of: remote, local, local-per-job, local-application, yarn-session, yarn-per-job,
# yarn-application.
#execution.target: remote

# Where the local target runs a job's code: in a process of its own, or on threads of skink run,
# where a debugger sees it. With auto, that is under gdb, lldb and valgrind.
# One of: auto, process, thread.
#execution.local.worker: auto

# The parallelism of operators that do not set their own.
#parallelism.default: 1

# Replaces the job's own name.
#pipeline.name:

# The number of key groups, which is the highest parallelism that keyed state can have. Below 1, it
# follows from the job's parallelism.
#pipeline.max-parallelism: -1

# Whether neighbouring operators may share a thread.
#pipeline.operator-chaining.enabled: true

# In batch mode, which needs bounded sources, no record is late and a rolling result is emitted
# once, at the end. Automatic chooses it whenever it can.
# One of: streaming, batch, automatic.
#execution.runtime-mode: streaming

# How often skink_event_time moves the watermark. With 0 it does after each batch.
#pipeline.auto-watermark-interval: 200 ms

# Overwrites input records and scratch memory as soon as a function has returned, so that a slice
# which it kept shows at once. Slow.
#pipeline.debug.poison: false

# ---- Checkpoints ----

# The time between checkpoints, and so between commits of output. With 0, a job takes only the final
# one, at the end of its input.
#execution.checkpointing.interval: 10 s

# The time after which a checkpoint is given up.
#execution.checkpointing.timeout: 10 min

# The least time from the end of a checkpoint to the next periodic one.
#execution.checkpointing.min-pause: 0

# How many checkpoints in a row may fail or time out. One more is a failure of the job, for its
# restart strategy to handle.
#execution.checkpointing.tolerable-failed-checkpoints: 2147483647

# With at_least_once no input waits for the barriers of the others, and a restart may count records
# twice.
# One of: exactly_once, at_least_once.
#execution.checkpointing.mode: exactly_once

# How many complete checkpoints are kept.
#execution.checkpointing.num-retained: 1

# Which jobs leave their checkpoints behind: those that failed, also those that were cancelled, or
# none.
# One of: delete_on_cancellation, retain_on_cancellation, no_externalized_checkpoints.
#execution.checkpointing.externalized-checkpoint-retention: delete_on_cancellation

# Where checkpoints go. All JobManagers and TaskManagers must see the same folder.
# Default: checkpoints, in high-availability.storageDir or else in the state folder.
#execution.checkpointing.dir:

# Where a savepoint goes if its request names no folder.
#execution.checkpointing.savepoint-dir:

# The savepoint that skink run starts a job from, as -s names it.
#execution.state-recovery.path:

# Lets that job drop the state of operators that it lacks, as -n does.
#execution.state-recovery.ignore-unclaimed-state: false

# With claim, that job deletes the savepoint once its own checkpoints have replaced it.
# One of: no_claim, claim.
#execution.state-recovery.claim-mode: no_claim

# ---- State and memory ----

# Where keyed state and timers are kept: all in memory, or on the local disk with a cache in memory.
# One of: hashmap, rocksdb.
#state.backend.type: hashmap

# Where a TaskManager's RocksDB files lie. They last only as long as their tasks.
# Default: io.tmp.dirs.
#state.backend.rocksdb.localdir:

# The most memory that one subtask of a keyed operator uses for the entries and timers that it keeps
# in front of RocksDB.
# Default: a part of the job's managed memory.
#state.backend.rocksdb.write-back-cache.size:

# The memory for the state and buffers of all jobs on a TaskManager. Each slot brings its job an
# equal part. 0 counts as not set.
# Default: taskmanager.memory.managed.fraction of the total.
#taskmanager.memory.managed.size:

# The part of the TaskManager's total memory that is managed memory.
#taskmanager.memory.managed.fraction: 0.8

# The total memory of a TaskManager with its workers.
# Default: the limit of its cgroup, or else the machine's memory; on YARN, 1 gb.
#taskmanager.memory.process.size:

# ---- Restarts ----

# Whether and when a job that failed is tried again.
# One of: none, fixed-delay, failure-rate, exponential-delay.
#restart-strategy.type: exponential-delay

# How often a job is tried again before it fails for good.
#restart-strategy.fixed-delay.attempts: 1

# The pause before each retry but the first.
#restart-strategy.fixed-delay.delay: 1 s

# How many failures a job survives within the interval.
#restart-strategy.failure-rate.max-failures-per-interval: 1

# The interval over which failures are counted.
#restart-strategy.failure-rate.failure-rate-interval: 1 min

# The pause before each retry but the first.
#restart-strategy.failure-rate.delay: 1 s

# The pause before the second retry. The first is immediate.
#restart-strategy.exponential-delay.initial-backoff: 1 s

# The longest pause.
#restart-strategy.exponential-delay.max-backoff: 1 min

# The factor from one pause to the next.
#restart-strategy.exponential-delay.backoff-multiplier: 1.5

# The share of a pause that is added or taken away at random.
#restart-strategy.exponential-delay.jitter-factor: 0.1

# The time without a failure after which the pauses start afresh.
#restart-strategy.exponential-delay.reset-backoff-threshold: 1 h

# How many retries may follow each other without such a time.
#restart-strategy.exponential-delay.attempts-before-reset-backoff: 2147483647

# ---- REST API and client ----

# The host at which clients reach a JobManager's REST API.
# Default: jobmanager.rpc.address with TLS or a proxy, or else rest.bind-address.
#rest.address:

# The port of the REST API. With ZooKeeper, 0 takes any free one.
#rest.port: 8081

# Where the REST API listens. Anything but loopback needs security.ssl.rest.enabled or
# rest.behind-tls-proxy.
#rest.bind-address: 127.0.0.1

# The port on which the REST API listens, if clients know it by another.
# Default: rest.port.
#rest.bind-port:

# Declares that a proxy in front of the REST API encrypts its traffic, so that the token does not
# cross a network in the clear.
#rest.behind-tls-proxy: false

# The largest request body, and so the largest job.
#rest.server.max-content-length: 100 mb

# The memory that the bodies of all requests may take together.
#rest.server.max-buffered-size: 256 mb

# How many connections the REST API keeps open.
#rest.server.max-connections: 256

# The silence after which the REST API closes a connection.
#rest.idleness-timeout: 1 min

# How long a client tries to reach a cluster.
#rest.connection-timeout: 15 s

# How long a client waits for an answer, or for a new leader.
#client.timeout: 1 min

# ---- Security ----

# A file with the cluster's secret: one line of at least 32 characters, the same on every machine.
# Internal connections and ZooKeeper credentials derive from it.
# Default: secret, in the state folder; made on first use.
#security.secret-file:

# A file with the bearer token that every REST request must carry: one line of at least 16
# characters. Whoever has it can run code on the cluster.
# Default: token, in the state folder; made on first use.
#rest.token-file:

# Whether the REST API and its clients use TLS.
#security.ssl.rest.enabled: false

# A PEM file with the certificate chain of the REST API.
#security.ssl.rest.cert-file:

# A PEM file with that certificate's private key.
#security.ssl.rest.key-file:

# A PEM file with the authorities that clients trust.
# Default: the system's.
#security.ssl.rest.ca-file:

# ---- Remote file systems ----

# The URL of the S3 server. A bare host name means https.
# Default: $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL, or else Amazon's for the region.
#s3.endpoint:

# The region of the buckets.
# Default: $AWS_REGION, $AWS_DEFAULT_REGION, or else us-east-1.
#s3.region:

# Who signs requests to S3. With no credentials they go unsigned.
# Default: $AWS_ACCESS_KEY_ID.
#s3.access-key:

# What they are signed with.
# Default: $AWS_SECRET_ACCESS_KEY, with $AWS_SESSION_TOKEN.
#s3.secret-key:

# Whether the bucket goes into a URL's path, and not into the host's name. With auto it does if an
# endpoint is set.
# One of: auto, false, true.
#s3.path.style.access: auto

# The folder of Hadoop's configuration files.
# Default: $YARN_CONF_DIR, $HADOOP_CONF_DIR, $HADOOP_CONF_PATH or in $HADOOP_HOME.
#env.hadoop.conf.dir:

# ---- YARN ----

# The size of the JobManager's container. It has no effect outside YARN.
#jobmanager.memory.process.size: 1 gb

# The virtual cores of the JobManager's container.
#yarn.appmaster.vcores: 1

# The virtual cores of a TaskManager's container. Below 1, one for each slot.
#yarn.containers.vcores: -1

# How many TaskManagers a new cluster asks for before any job needs them.
#yarn.containers.initial: 0

# The application that a client means.
#yarn.application.id:

# The name of a new application.
# Default: one that tells the mode.
#yarn.application.name:

# The queue of a new application.
# Default: the one that YARN chooses.
#yarn.application.queue:

# With ZooKeeper, how many JobManagers may fail within the next option's time before YARN ends the
# application. YARN's own limit applies too.
#yarn.application-attempts: 2

# How long a JobManager's failure counts.
#yarn.application-attempt-failures-validity-interval: 10 s

# A folder of the user's own in HDFS, in which each application gets one.
# Default: hdfs:///user/USER/.skink.
#yarn.staging-directory:

# The folder of the file .yarn-properties-USER, which names the user's session.
# Default: $TMPDIR, or else /tmp.
#yarn.properties-file.location:

# ---- Init scripts ----

# More arguments for ssh, with blanks between, wherever Skink reaches another host.
#env.ssh.opts:

# Where the init scripts put the daemons' logs, in a folder for each host.
# Default: in the state folder.
#env.log.dir:

# ---- Logs ----

# The least important events that daemons and workers log.
# One of: debug, info, warn, error, off.
#env.log.level: info

# Whether a line of the log is text or a JSON object.
# One of: text, json.
#env.log.format: text

# ---- Prometheus ----

# As in Flink, org.apache.flink.metrics.prometheus.PrometheusReporterFactory has each JobManager
# serve metrics on a port of their own. So does setting that port.
#metrics.reporter.prom.factory.class:

# That port, or ranges of which the first free one is taken. It speaks plain HTTP.
#metrics.reporter.prom.port: 9249

# Where that port listens.
# Default: rest.bind-address.
#metrics.reporter.prom.bind-address:

# A file with a bearer token that requests to that port must carry. Without it, whoever reaches the
# port can read the metrics.
#metrics.reporter.prom.token-file:

# Whether names follow Prometheus's conventions, or are those of Flink's reporter, for dashboards
# and rules that were written for Flink.
# One of: prometheus, flink.
#metrics.reporter.prom.names: prometheus
