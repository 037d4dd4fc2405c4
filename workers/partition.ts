import { partitionThread } from "../runtime/threads/partition-thread.ts";
import { serve } from "../runtime/threads/thread.ts";

serve(partitionThread);
