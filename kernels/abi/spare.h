// When a function uses the first member of a struct that it was given, Mesa's compiler for Adreno
// keeps the whole struct in memory. So the structs that kernels pass on start with this.
#pragma once

#define SPARE_MEMBER int spare
