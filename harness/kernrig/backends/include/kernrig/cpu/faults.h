// Ending the process with the cause of a fault, and the thread that met it.
#pragma once

#include <signal.h>

#include "kernrig/cpu/block.h"

namespace {

__thread bool is_in_kernel __attribute__((tls_model("initial-exec")));
struct sigaction earlier_actions[NSIG];

void report(const char* cause) {
  fflush(stdout);
  fprintf(stderr, "%s (block %u,%u,%u, thread %u,%u,%u)\n", cause, block_index.x, block_index.y, block_index.z,
          thread_index.x, thread_index.y, thread_index.z);
}

void on_signal(int signal, siginfo_t* info, void*) {
  if (is_in_kernel) {
    char cause[64];
    snprintf(cause, sizeof cause, "illegal address %p", info->si_addr);
    report(signal == SIGFPE ? "integer division by zero" : cause);
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

void report_signals() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE};
  for (int signal : signals) sigaction(signal, &action, &earlier_actions[signal]);
}

// What -fsanitize=alignment says of an access, in the layout that g++ and clang++ share.
struct Access {
  const char* file;
  unsigned line, column;
  const struct { unsigned short kind, info; char name[1]; }* type;
  unsigned char log_alignment;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void kernrig_fault(const char* cause) {
  report(cause);
  abort();
}

void __ubsan_handle_type_mismatch_v1(const Access* access, uintptr_t address) {
  // Tensors promise no more than 16 bytes here.
  const unsigned alignment = access->log_alignment < 4 ? 1 << access->log_alignment : 16;
  // On a GPU local arrays are registers, which kernels view as vectors without aligning them.
  if (address % alignment == 0 || running->is_local_variable((const void*)address)) return;
  // Only the file's name: a cached kernel may have been compiled in another folder.
  const char *path = access->file ? access->file : "", *slash = strrchr(path, '/');
  char cause[512];
  snprintf(cause, sizeof cause, "%s:%u: misaligned address %#lx for %s, which needs a multiple of %u",
           slash ? slash + 1 : path, access->line, address, access->type->name, alignment);
  kernrig_fault(cause);
}
}
#pragma GCC visibility pop
