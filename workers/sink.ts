import { sinkThread } from "../runtime/threads/sink-thread.ts";
import { serve } from "../runtime/threads/thread.ts";

serve(sinkThread);
