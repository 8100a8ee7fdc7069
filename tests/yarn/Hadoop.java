import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerAppReport;

/**
 * Hadoop's servers on loopback, with their configuration in ./conf, which has to be on the class
 * path. Once HDFS serves, it takes orders on the port that is its argument: a line for each
 * connection.
 */
public final class Hadoop {
    private static final String SERVICE = "service";

    private final Configuration conf = new HdfsConfiguration();
    private MiniDFSCluster hdfs;
    private int active;
    private Yarn yarn;

    private static void write(Configuration conf, String name) throws Exception {
        try (Writer out = Files.newBufferedWriter(Path.of("conf", name))) {
            conf.writeXml(out);
        }
    }

    private static String here(String name) {
        return Path.of(name).toAbsolutePath().toString();
    }

    /** Two ResourceManagers with one store, and two NodeManagers that check their containers' memory. */
    private static final class Yarn {
        private static final String[] SERVICES = {"", ".scheduler", ".resource-tracker", ".admin", ".webapp"};
        private static final HAServiceProtocol.StateChangeRequestInfo BY_USER =
            new HAServiceProtocol.StateChangeRequestInfo(HAServiceProtocol.RequestSource.REQUEST_BY_USER);

        private final ResourceManager[] managers = new ResourceManager[2];
        private int active;

        /** Takes ten ports for the ResourceManagers, and then any settings as KEY=VALUE. */
        Yarn(List<String> words) throws Exception {
            int ports = managers.length * SERVICES.length;
            var given = new Properties();
            var site = new Configuration(false);
            var queues = new Configuration(false);

            given.load(new StringReader(
                Files.readString(Path.of("yarn.properties")) + String.join("\n", words.subList(ports, words.size()))));
            for (String key : given.stringPropertyNames()) {
                (key.startsWith("yarn.scheduler.capacity.") ? queues : site).set(key, given.getProperty(key));
            }
            for (int i = 0; i < ports; i++) {
                site.set("yarn.resourcemanager" + SERVICES[i / 2] + ".address.rm" + i % 2, "localhost:" + words.get(i));
                site.set("yarn.resourcemanager.hostname.rm" + i % 2, "localhost");
            }
            site.set("yarn.resourcemanager.fs.state-store.uri", "file://" + here("store"));
            write(site, "yarn-site.xml");
            write(queues, "capacity-scheduler.xml");
            startManager(0);
            startManager(1);
            managers[0].getRMContext().getRMAdminService().transitionToActive(BY_USER);
            for (int i = 0; i < 2; i++) {
                var conf = new YarnConfiguration();
                var node = new NodeManager();

                conf.set("yarn.nodemanager.local-dirs", here("local-" + i));
                conf.set("yarn.nodemanager.log-dirs", here("logs"));
                node.init(conf);
                node.start();
            }
        }

        private void startManager(int which) {
            var conf = new YarnConfiguration();

            conf.set("yarn.resourcemanager.ha.id", "rm" + which);
            managers[which] = new ResourceManager();
            managers[which].init(conf);
            managers[which].start();
        }

        private RMContext context() {
            return managers[active].getRMContext();
        }

        private RMApp application(String id) {
            return context().getRMApps().get(ApplicationId.fromString(id));
        }

        private static void call(Object keys, String method) throws Exception {
            var found = keys.getClass().getDeclaredMethod(method);

            found.setAccessible(true);
            found.invoke(keys);
        }

        private void turnKeys(String method) throws Exception {
            call(context().getAMRMTokenSecretManager(), method);
            call(context().getNMTokenSecretManager(), method);
            call(context().getContainerTokenSecretManager(), method);
        }

        /** The TaskManagers that it holds, and those that it has asked for, at one moment. */
        private String containers(String id) {
            var attempt = application(id).getCurrentAppAttempt().getAppAttemptId();
            var scheduler = context().getScheduler();

            for (SchedulerAppReport before; (before = scheduler.getSchedulerAppInfo(attempt)) != null;) {
                var held = Set.copyOf(before.getLiveContainers());
                int asked = scheduler.getPendingResourceRequestsForAttempt(attempt)
                                .stream()
                                .mapToInt(ask -> ask.getNumContainers())
                                .sum();

                if (held.equals(Set.copyOf(scheduler.getSchedulerAppInfo(attempt).getLiveContainers()))) {
                    return (held.size() - 1) + "+" + asked;
                }
            }
            return "not recovered yet";
        }

        private String describe(String id) {
            RMApp application = application(id);

            return String.join(" ", application.createApplicationState().toString(),
                application.getFinalApplicationStatus().toString(), "attempts=" + application.getAppAttempts().size(),
                application.getQueue(), application.getName());
        }

        /** Skink's processes in containers, oldest first. */
        private static String processes(String role) {
            return ProcessHandle.current()
                .descendants()
                .filter(process -> process.info().command().orElse("").contains("/bin/skink"))
                .filter(process -> process.info().commandLine().orElse("").contains(role))
                .sorted(Comparator.comparing(process -> process.info().startInstant().orElse(java.time.Instant.MAX)))
                .map(process -> String.valueOf(process.pid()))
                .collect(Collectors.joining(" "));
        }

        Object obey(String order, String subject) throws Exception {
            switch (order) {
                case "fail over resource manager":
                    context().getRMAdminService().transitionToStandby(BY_USER);
                    active = 1 - active;
                    context().getRMAdminService().transitionToActive(BY_USER);
                    return "";
                case "restart resource manager":
                    managers[active].stop();
                    startManager(active);
                    context().getRMAdminService().transitionToActive(BY_USER);
                    return "";
                case "make new keys":
                    turnKeys("rollMasterKey");
                    return "";
                case "retire old keys":
                    turnKeys("activateNextMasterKey");
                    return "";
                case "yarn application":
                    var client = new ApplicationCLI();

                    client.setSysOutPrintStream(System.out);
                    client.setSysErrPrintStream(System.err);
                    try {
                        return client.run(("application " + subject).split(" "));
                    } finally {
                        client.stop();
                    }
                case "nodes":
                    return context().getScheduler().getNumClusterNodes();
                case "living":
                    return context()
                        .getRMApps()
                        .values()
                        .stream()
                        .filter(each -> !each.createApplicationState().toString().matches("FINISHED|FAILED|KILLED"))
                        .map(each -> each.getApplicationId().toString())
                        .collect(Collectors.joining(" "));
                case "containers":
                    return containers(subject);
                case "describe":
                    return describe(subject);
                case "processes":
                    return processes(subject);
                default:
                    throw new IllegalArgumentException(order);
            }
        }
    }

    private void startHdfs() throws Exception {
        var nodes = new MiniDFSNNTopology.NSConf(SERVICE)
                        .addNN(new MiniDFSNNTopology.NNConf("nn1"))
                        .addNN(new MiniDFSNNTopology.NNConf("nn2"));

        conf.set(MiniDFSCluster.HDFS_MINIDFS_BASEDIR, here("hdfs"));
        conf.setInt("dfs.ls.limit", 10);
        conf.setInt("dfs.blocksize", 16 << 20);
        conf.setInt("dfs.ha.tail-edits.period", 1);
        hdfs = new MiniDFSCluster.Builder(conf)
                   .nnTopology(new MiniDFSNNTopology().addNameservice(nodes))
                   .numDataNodes(1)
                   .build();
        hdfs.transitionToActive(active);
        hdfs.waitActive();
        HATestUtil.setFailoverConfigurations(hdfs, conf, SERVICE);
        for (int i = 0; i < 2; i++) {
            conf.set("dfs.namenode.http-address." + SERVICE + ".nn" + (i + 1), httpAddress(i));
        }
    }

    /** Without YARN's defaults, which would hide yarn-site.xml from those who read this file later. */
    private void writeCoreSite() throws Exception {
        var site = new Configuration(false);

        conf.getValByRegex("^(?!yarn\\.)").keySet().forEach(key -> site.set(key, conf.getRaw(key)));
        write(site, "core-site.xml");
    }

    private String httpAddress(int node) {
        return "127.0.0.1:" + hdfs.getNameNode(node).getHttpAddress().getPort();
    }

    private String modes(String folder) throws Exception {
        FileSystem files = hdfs.getFileSystem(active);
        var path = new org.apache.hadoop.fs.Path(folder);
        var found = new ArrayList<>(List.of(files.getFileStatus(path).getPermission().toString()));

        for (var file : files.listStatus(path)) {
            found.add(file.getPermission().toString());
        }
        return found.stream().distinct().collect(Collectors.joining(" "));
    }

    private Object obey(String order, String subject) throws Exception {
        switch (order) {
            case "name node":
                return httpAddress(active);
            case "fail over name node":
                hdfs.transitionToStandby(active);
                active = 1 - active;
                hdfs.transitionToActive(active);
                return "";
            case "modes":
                return modes(subject);
            case "start yarn":
                yarn = new Yarn(List.of(subject.split(" ")));
                return "";
            default:
                return yarn.obey(order, subject);
        }
    }

    /** An order is "ORDER" or "ORDER: SUBJECT", and its answer a line, which begins with ! for a failure. */
    private void serve(Socket peer) throws Exception {
        String line = new BufferedReader(new InputStreamReader(peer.getInputStream())).readLine();
        String[] parts = (line + ": ").split(": ", -1);
        Object answer;

        try {
            answer = obey(parts[0], parts[1]);
        } catch (Exception trouble) {
            trouble.printStackTrace();
            answer = "!" + trouble;
        }
        peer.getOutputStream().write((answer + "\n").getBytes());
    }

    public static void main(String[] words) throws Exception {
        var hadoop = new Hadoop();

        hadoop.startHdfs();
        hadoop.writeCoreSite();
        try (var server = new ServerSocket(Integer.parseInt(words[0]), 8, InetAddress.getLoopbackAddress())) {
            while (true) {
                try (Socket peer = server.accept()) {
                    hadoop.serve(peer);
                }
            }
        }
    }
}
