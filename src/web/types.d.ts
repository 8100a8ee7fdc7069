// What the REST API answers, as far as the dashboard reads it, and what it uses of its libraries.

interface Member {
  address: string;
  'rest-address': string;
}

interface Takeover {
  epoch: number;
  leader: string;
  previous: string | null;
  reason: string;
  time: number;
  'election-duration': number | null;
  duration: number;
  jobs: number;
}

interface Status {
  health: string;
  problems: string[];
  leader: Member;
  epoch: number;
  standbys: Member[];
  zookeeper: string;
  takeovers: Takeover[];
  taskmanagers: { id: string; address: string; slots: number; 'free-slots': number }[];
  jobs: { id: string; restarts: number; 'last-checkpoint-age': number | null }[];
}

interface JobSummary {
  jid: string;
  name: string;
  state: string;
  'start-time': number;
  duration: number;
  tasks: { total: number; running: number };
}

/** Times are in ms a second, and null until they are sampled. */
interface Load {
  status: string;
  busy: number | null;
  'back-pressured': number | null;
  watermark: number | null;
  'records-in': number;
  'records-out': number;
  'records-in-rate': number;
  'records-out-rate': number;
}

interface Subtask extends Load {
  subtask: number;
  attempt: number;
  endpoint: string;
}

interface Operator {
  name: string;
  uid: string;
  kind: string;
  parent: number;
  'records-in': number;
  'records-out': number;
  'records-in-rate': number;
  'records-out-rate': number;
}

interface Input {
  id: string;
  input: number;
  ship_strategy: string;
  watermark: number | null;
  producer: number | null;
  idle: boolean;
}

interface Vertex extends Load {
  id: string;
  name: string;
  parallelism: number;
  operators: Operator[];
  inputs: Input[];
  subtasks: Subtask[];
  'output-watermark': number | null;
}

interface Job {
  jid: string;
  name: string;
  state: string;
  note: string;
  restarts: number;
  'start-time': number;
  'end-time': number;
  now: number;
  vertices: Vertex[];
}

interface Checkpoint {
  id: number;
  status: string;
  is_savepoint: boolean;
  trigger_timestamp: number;
  latest_ack_timestamp: number;
  end_to_end_duration: number;
  state_size: number;
  checkpointed_size: number;
  num_subtasks: number;
  num_acknowledged_subtasks: number;
  external_path?: string;
  failure_message?: string;
}

interface Checkpoints {
  counts: { completed: number; failed: number; in_progress: number; restored: number };
  latest: {
    completed: Checkpoint | null;
    savepoint: Checkpoint | null;
    restored: { restore_timestamp: number; external_path: string } | null;
  };
  history: Checkpoint[];
}

interface Failure {
  exceptionName: string;
  timestamp: number;
  taskName?: string;
  endpoint?: string;
  operator?: string;
  backtrace?: string;
}

interface TaskManager {
  id: string;
  path: string;
  slotsNumber: number;
  freeSlots: number;
  leaving: boolean;
  hardware: { cpuCores: number; physicalMemory: number; freeMemory: number; managedMemory: number };
  memory: { daemon: number; workers: number; managed: number };
  workers: { jobId: string; pid: number; memory: number; cpuTime: number; threads: number }[];
}

interface Upload {
  id: string;
  name: string;
  uploaded: number;
  entry: { name: string }[];
}

interface Operation {
  status: { id: string };
  operation?: { location?: string; 'failure-cause'?: { 'stack-trace': string } };
}

interface Session {
  pass: string;
  'origin-proof'?: string;
}

type Child = Node | string | number | false | null | undefined | Child[];

/** What a page shows. `drawn` is called once the content is in the document. */
interface View {
  title: string;
  content: Child;
  drawn?: () => void;
}

/** `path` is what follows the page's name in the address. */
type Page = (path: string[], status: Status) => Promise<View>;

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

declare namespace dagre {
  namespace graphlib {
    class Graph {
      constructor(options: { multigraph: boolean });
      setGraph(options: object): void;
      setNode(id: string, size: object): void;
      setEdge(from: string, to: string, label: object, name: string): void;
      graph(): Box;
      node(id: string): Box;
      edge(from: string, to: string, name: string): Point & { points: Point[] };
    }
  }
  function layout(graph: graphlib.Graph): void;
}

declare class Chart {
  constructor(canvas: HTMLCanvasElement, settings: object);
  canvas: HTMLCanvasElement;
  data: { datasets: object[] };
  options: object;
  update(): void;
  destroy(): void;
}
