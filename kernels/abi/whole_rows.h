// For nvidia/gemm_mma_rows.cl.
#pragma once

enum { MAX_WHOLE_ROW = 256 };
