// Each file here has one function that runs its tests and returns how many failed.
#pragma once

// cmocka.h needs these first.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

int test_indexing(void);
int test_parsing(void);
int test_signals(void);
int test_writing(void);
int test_device(void);
int test_operators(void);
int test_images(void);
int test_scan(void);
int test_stated(void);
int test_protocol(void);

// Uniform in [0, limit), the same on every run.
int64_t random_below(int64_t limit);
