// Work-groups of GROUP items along dimension 0. With a GROUP of 1 the same code is the plain serial
// algorithm, which is the fastest on a CPU.
#pragma once

#define KERNEL_OF(items) kernel __attribute__((reqd_work_group_size(items, 1, 1)))
#define GROUP_KERNEL KERNEL_OF(GROUP)
#define GROUP_INDEX ((int)(get_global_id(0) / GROUP))

#if GROUP == 1
#define ITEM 0
#define SYNC()
#define OR_BITS(word, bits) (*(word) |= (bits))
#define ADD_TO(sum, term) (*(sum) += (term))
#else
#define ITEM ((int)get_local_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define OR_BITS(word, bits) atomic_or(word, bits)
#define ADD_TO(sum, term) atomic_add(sum, term)
#endif

// Ends a kernel that may return before a barrier. Otherwise PoCL 3.1 can give each side of the last
// branch an exit of its own, and then lets the first item choose the side for all.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define END_TOGETHER() SYNC()
#else
#define END_TOGETHER()
#endif

// Shares the numbers below `count` among the group's items.
#define FOR_SHARED(i, count) for (int i = ITEM; i < (count); i += GROUP)
