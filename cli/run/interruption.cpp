#include "cli/run/interruption.hpp"

#include <csignal>

namespace kettle::cli {
namespace {

volatile std::sig_atomic_t received = 0;

void note(int signal) { received = signal; }

void defer(int signal, unsigned flags) {
  struct sigaction action {};
  action.sa_handler = note;
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void defer_interruptions() {
  defer(SIGINT, SA_RESETHAND);
  defer(SIGTERM, 0);
  const bool under_nohup = std::signal(SIGHUP, SIG_IGN) == SIG_IGN;
  if (!under_nohup) defer(SIGHUP, 0);
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupted() { return received != 0; }

void deliver_interruption() {
  if (!interrupted()) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

}  // namespace kettle::cli
