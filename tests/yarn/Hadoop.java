import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.ha.HATestUtil;

/**
 * Hadoop's servers on loopback, with their configuration in ./conf. Once they serve, it takes
 * orders on the port that is its argument: a line for each connection.
 */
public final class Hadoop {
    private static final String SERVICE = "service";

    private final Configuration conf = new HdfsConfiguration();
    private MiniDFSCluster hdfs;
    private int active;

    private void startHdfs() throws Exception {
        var nodes = new MiniDFSNNTopology.NSConf(SERVICE)
            .addNN(new MiniDFSNNTopology.NNConf("nn1"))
            .addNN(new MiniDFSNNTopology.NNConf("nn2"));

        conf.set(MiniDFSCluster.HDFS_MINIDFS_BASEDIR, Path.of("hdfs").toAbsolutePath().toString());
        conf.setInt("dfs.ls.limit", 10);
        conf.setInt("dfs.blocksize", 16 << 20);
        conf.setInt("dfs.ha.tail-edits.period", 1);
        hdfs = new MiniDFSCluster.Builder(conf)
            .nnTopology(new MiniDFSNNTopology().addNameservice(nodes)).numDataNodes(1).build();
        hdfs.transitionToActive(active);
        hdfs.waitActive();
        HATestUtil.setFailoverConfigurations(hdfs, conf, SERVICE);
        for (int i = 0; i < 2; i++) {
            conf.set("dfs.namenode.http-address." + SERVICE + ".nn" + (i + 1), httpAddress(i));
        }
    }

    private String httpAddress(int node) {
        return "127.0.0.1:" + hdfs.getNameNode(node).getHttpAddress().getPort();
    }

    private String obey(String order) throws Exception {
        if (order.equals("fail over name node")) {
            hdfs.transitionToStandby(active);
            active = 1 - active;
            hdfs.transitionToActive(active);
        }
        return httpAddress(active);
    }

    public static void main(String[] words) throws Exception {
        var hadoop = new Hadoop();

        hadoop.startHdfs();
        Files.createDirectories(Path.of("conf"));
        try (Writer out = Files.newBufferedWriter(Path.of("conf/core-site.xml"))) {
            hadoop.conf.writeXml(out);
        }
        try (var server = new ServerSocket(Integer.parseInt(words[0]), 8, InetAddress.getLoopbackAddress())) {
            while (true) {
                try (Socket peer = server.accept()) {
                    String order = new BufferedReader(new InputStreamReader(peer.getInputStream())).readLine();

                    peer.getOutputStream().write(hadoop.obey(String.valueOf(order)).getBytes());
                }
            }
        }
    }
}
