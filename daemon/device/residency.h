#pragma once

// Starting LLVM touches some 50 MB of its code, which the kernel would then keep in preference to
// other files. For a worker that builds elsewhere, this takes those pages out of its resident set
// and puts them first in line for reclaim. Any that is needed again faults back in.
void release_compiler_pages(void);
