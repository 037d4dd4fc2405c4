import { sourceThread } from "../runtime/threads/source-thread.ts";
import { serve } from "../runtime/threads/thread.ts";

serve(sourceThread);
