// A pool of six hosts runs 2,000 jobs in ten rounds, and in the middle of each something breaks.
//
// Every round begins with sentinels: a job of each submit host's on each worker, which waits at a gate until
// the test opens it. So each fault is sure to hit jobs that are running, and what should become of those is
// known. The round's other jobs are short, and are caught wherever they happen to be.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/io.hpp"
#include "tests/pool/hosts.hpp"

namespace kettle::testing {
namespace {

using ::testing::IsEmpty;

constexpr std::size_t jobs_per_host_and_round = 100;

/// Each copy holds its job's lock for as long as it lives. Only the first copy of a sentinel waits.
constexpr const char* job_script = R"(#!/bin/sh
umask 0
exec 9>>/run/common/$1.lock
flock -n 9 || echo "$1" >>/run/common/overlaps
read -r host </proc/sys/kernel/hostname
if [ "$2" = sentinel ] && ! grep -q "^$1 " /run/common/starts; then waits=yes; fi
echo "$1 $host $$" >>/run/common/starts
[ -z "$waits" ] || flock -s /run/common/gate true
cat shared "$1.in" >"$1.out"
echo "$1 $host $$"
)";

constexpr const char* submit_commands = R"(
executable = job.sh
should_transfer_files = YES
transfer_input_files = shared, $(name).in
output = $(name).stdout
log = jobs.log
)";

const std::string shared_input(100'000, 's');

/// Some are several chunks long.
std::string input_of(const std::string& job, std::size_t number) {
  std::string text = job + '\n';
  while (text.size() < (number % 25 == 0 ? 500'000 : 100)) text += text + std::to_string(text.size());
  return text;
}

std::vector<std::string> noted(const std::string& file) {
  return lines_of(read_file(common_folder / file, 64 << 20).value());
}

/// The lines that each job's copies wrote as they started.
std::map<std::string, std::vector<std::string>> starts() {
  std::map<std::string, std::vector<std::string>> all;
  for (const std::string& line : noted("starts")) all[line.substr(0, line.find(' '))].push_back(line);
  return all;
}

/// Of the job's first copy.
bool is_running(const std::string& job) {
  const std::string start = starts().at(job).front();
  return is_alive(std::stoi(start.substr(start.rfind(' '))));
}

struct Sentinel {
  std::string job;
  const Host* from = nullptr;
  const Host* on = nullptr;

  [[nodiscard]] bool is_of(const Host& host) const { return from == &host || on == &host; }
};

class UnreliablePool : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const char* file : {"gate", "starts", "overlaps"}) {
      std::ofstream(common_folder / file).flush();
      std::filesystem::permissions(common_folder / file, std::filesystem::perms::all);
    }
    gate_ = Descriptor(::open((common_folder / "gate").c_str(), O_RDONLY | O_CLOEXEC));
    manager.write("node.toml", "roles = ['manager']\nlisten = '" + manager.address() + ":9620'\n");
    manager.up();
    for (const Host* host : submit_hosts) {
      join(*host, "submit", "listen = '" + host->address() + ":9620'\n[submit]\nlease = '12s'\n");
      host->write("shared", shared_input);
      host->write("job.sh", job_script);
      host->must("chmod +x job.sh");
    }
    for (const Host* worker : workers) join(*worker, "execute", "[execute]\ncpus = 5\nmemory = '4G'\n");
  }

  /// Breaks something while jobs run, and returns once all have ended. `fault` must leave the pool whole. The
  /// sentinels on the `doomed` workers are to run twice, and no other is.
  void round(const std::string& title, const std::function<void()>& fault,
             const std::vector<const Host*>& doomed = {}) {
    SCOPED_TRACE(title);
    title_ = title;
    post_sentinels();
    const std::size_t started = noted("starts").size();
    // The first to submit gets the free slots.
    for (const Host* host : submit_hosts) submit_short_jobs(*host);
    await("short jobs to start", [&] { return noted("starts").size() >= started + 20; });
    for (const Sentinel& sentinel : sentinels_) ASSERT_TRUE(is_running(sentinel.job)) << sentinel.job;

    fault();
    open_gate();
    for (const Host* host : submit_hosts) await_none(*host, "true");
    auto all = starts();
    for (const Sentinel& sentinel : sentinels_) {
      EXPECT_EQ(all[sentinel.job].size(), std::ranges::count(doomed, sentinel.on) == 0 ? 1 : 2)
          << "starts of " << sentinel.job << ", on " << sentinel.on->name();
    }
    std::swap(submit_hosts[0], submit_hosts[1]);
  }

  void open_gate() const { ::flock(gate_.get(), LOCK_UN); }

  void await_sentinels_gone(const Host& host) const {
    await_sentinels(host, "to end", [](const Sentinel& sentinel) { return !is_running(sentinel.job); });
  }

  void await_sentinels_rerun(const Host& host) const {
    await_sentinels(host, "to run again",
                    [](const Sentinel& sentinel) { return starts()[sentinel.job].size() > 1; });
  }

  /// Until the submit hosts have, or have not, lost touch with the sentinels that `host` has a part in.
  void await_disconnected(const Host& host, bool is_so) const {
    await_sentinels(host, is_so ? "to be missed" : "to be adopted", [&](const Sentinel& sentinel) {
      const std::string line = fmt::format(
          "kettle q -constraint 'JobName == \"{}\"' -af JobStatus 'JobDisconnectedDate =!= undefined'",
          sentinel.job);
      return sentinel.from->must(line) == (is_so ? "2 true\n" : "2 false\n");
    });
  }

  void await(const std::string& what, const std::function<bool()>& condition) const {
    if (eventually(condition)) return;
    std::string queues;
    for (const Host* host : submit_hosts)
      queues += host->run("timeout 20 sh -c 'kettle q -nobatch | head -n 30; kettle why'").out;
    throw std::runtime_error(fmt::format("{}: waited in vain for {}\n{}", title_, what, queues));
  }

  void expect_each_job_ended_once(const Host& host) const {
    SCOPED_TRACE(host.name());
    const std::vector<std::string>& jobs = jobs_.at(&host);
    std::vector<std::string> expected;
    expected.reserve(jobs.size());
    for (const std::string& job : jobs) expected.push_back(job + " 4 0");
    std::vector<std::string> history = lines_of(host.must("kettle history -af JobName JobStatus ExitCode"));
    std::ranges::sort(expected);
    std::ranges::sort(history);
    EXPECT_EQ(history, expected);

    std::map<std::string, std::string> events;
    for (const std::string& line : lines_of(host.read("jobs.log"))) {
      if (line.find(" (") == 3) events[line.substr(5, line.find(')') - 5)] += line.substr(0, 4);
    }
    EXPECT_EQ(events.size(), jobs.size());
    for (const auto& [id, codes] : events) {
      EXPECT_TRUE(codes.starts_with("000 ") && codes.ends_with("005 ") && count_of("000 ", codes) == 1 &&
                  count_of("001 ", codes) >= 1 && count_of("005 ", codes) == 1)
          << id << " has the events " << codes;
    }
  }

  void expect_right_outputs(const Host& host) const {
    auto all = starts();
    std::vector<std::string> wrong;
    for (const std::string& job : jobs_.at(&host)) {
      const bool is_of_last_copy = !all[job].empty() && host.read(job + ".stdout") == all[job].back() + '\n';
      if (!is_of_last_copy || host.read(job + ".out") != shared_input + host.read(job + ".in"))
        wrong.push_back(job);
    }
    EXPECT_THAT(wrong, IsEmpty());
  }

  Host manager{"manager", 1};
  Host ash{"ash", 2};
  Host birch{"birch", 3};
  Host cedar{"cedar", 4};
  Host elm{"elm", 5};
  Host fir{"fir", 6};
  std::array<const Host*, 2> submit_hosts{&ash, &birch};
  const std::array<const Host*, 3> workers{&cedar, &elm, &fir};

 private:
  void join(const Host& host, const std::string& role, const std::string& settings) const {
    host.write("invitation", manager.must("kettle invite --role " + role));
    host.write("node.toml", "roles = ['" + role + "']\ninvitation_file = 'invitation'\n" + settings);
    host.must("chmod 600 invitation");
    host.up();
  }

  std::string make_job(const Host& host) {
    std::vector<std::string>& jobs = jobs_[&host];
    std::string job = fmt::format("{}-{}", host.name(), jobs.size());
    host.write(job + ".in", input_of(job, jobs.size()));
    return jobs.emplace_back(std::move(job));
  }

  static void submit(const Host& host, const std::string& rest) {
    host.write("job.sub", submit_commands + ("+JobName = \"$(name)\"\n" + rest));
    host.must("kettle submit job.sub");
  }

  void post_sentinels() {
    ::flock(gate_.get(), LOCK_EX);
    sentinels_.clear();
    for (const Host* host : submit_hosts) {
      std::string items;
      for (const Host* worker : workers) {
        sentinels_.push_back({make_job(*host), host, worker});
        items += sentinels_.back().job + ' ' + worker->name() + '\n';
      }
      submit(*host,
             "arguments = $(name) sentinel\nrequirements = Machine == \"$(worker)\" || NumJobStarts > 0\n"
             "queue name, worker from (\n" +
                 items + ")\n");
    }
    for (const Host* host : submit_hosts) await_none(*host, "NumJobStarts =!= 1");
    await("the sentinels to start", [&] {
      const auto all = starts();
      return std::ranges::all_of(sentinels_,
                                 [&](const Sentinel& sentinel) { return all.contains(sentinel.job); });
    });
  }

  void submit_short_jobs(const Host& host) {
    std::string items;
    for (std::size_t count = workers.size(); count < jobs_per_host_and_round; ++count)
      items += make_job(host) + '\n';
    submit(host, "arguments = $(name)\nqueue name from (\n" + items + ")\n");
  }

  void await_none(const Host& host, const std::string& constraint) const {
    await(fmt::format("{} to have no job with {}", host.name(), constraint), [&] {
      return host.must("kettle q -limit 1 -af JobName -constraint '" + constraint + "'").empty();
    });
  }

  void await_sentinels(const Host& host, const std::string& what,
                       const std::function<bool(const Sentinel&)>& condition) const {
    for (const Sentinel& sentinel : sentinels_) {
      if (sentinel.is_of(host)) await(sentinel.job + ' ' + what, [&] { return condition(sentinel); });
    }
  }

  Descriptor gate_;
  std::map<const Host*, std::vector<std::string>> jobs_;
  std::string title_;
  std::vector<Sentinel> sentinels_;
};

TEST_F(UnreliablePool, EveryJobEndsOnceWithItsOutputThroughKillsStopsAndPartitions) {
  for (const Host* worker : workers) {
    for (const Host* host : submit_hosts) ASSERT_EQ(worker->must("ls -A " + host->folder().native()), "");
  }

  round("a submit host is killed, and its jobs run on", [&] {
    ash.kill_node();
    ash.up();
    await("three adoptions", [&] { return count_of("\n023 (", ash.read("jobs.log")) >= 3; });
    await_disconnected(ash, false);
  });
  round("a submit host is killed, and its jobs end while it is down", [&] {
    birch.kill_node();
    open_gate();
    await_sentinels_gone(birch);
    birch.up();
  });
  round("the manager is killed", [&] {
    manager.kill_node();
    open_gate();
    for (const Host* worker : workers) await_sentinels_gone(*worker);
    manager.up();
  });
  for (const Host* worker : workers) {
    const auto kill = [&] {
      worker->kill_node();
      await_sentinels_gone(*worker);
      worker->up();
    };
    round(worker->name() + " is killed", kill, {worker});
  }
  round("a submit host is cut off for less than a lease, and its jobs end meanwhile", [&] {
    ash.cut_off(Host::Cut::loudly);
    await_disconnected(ash, true);
    open_gate();
    await_sentinels_gone(ash);
    ash.reconnect();
  });
  round("a worker is cut off for less than a lease", [&] {
    fir.cut_off(Host::Cut::loudly);
    await_disconnected(fir, true);
    fir.reconnect();
    await_disconnected(fir, false);
  });
  round("the manager is cut off, and a submit host is killed meanwhile", [&] {
    manager.cut_off(Host::Cut::loudly);
    ash.kill_node();
    ash.up();
    await_disconnected(ash, true);
    manager.reconnect();
    await_disconnected(ash, false);
  });
  // The gate stays shut, so only their leases can end the first copies before the second ones start.
  const auto outlast_leases = [&] {
    cedar.signal_node(SIGSTOP);
    elm.cut_off(Host::Cut::silently);
    await_sentinels_rerun(cedar);
    await_sentinels_rerun(elm);
    cedar.signal_node(SIGCONT);
    elm.reconnect();
  };
  round("one worker is stopped and another is cut off, for more than a lease", outlast_leases,
        {&cedar, &elm});

  EXPECT_EQ(starts().size(), 2000);
  EXPECT_THAT(noted("overlaps"), IsEmpty());
  await("the workers to return with nothing claimed", [&] {
    return manager.must("kettle status -af Name Cpus") == "slot1@cedar 5\nslot1@elm 5\nslot1@fir 5\n";
  });
  for (const Host* worker : workers)
    await("sandboxes to go", [&] { return worker->run("find home -name 'job-*'").out.empty(); });
  for (const Host* host : submit_hosts) {
    await("the event log to be written", [&] { return count_of("\n005 (", host->read("jobs.log")) >= 1000; });
    expect_each_job_ended_once(*host);
    expect_right_outputs(*host);
  }
  for (const Host* host : {&cedar, &elm, &fir, &ash, &birch, &manager}) {
    EXPECT_TRUE(host->is_up()) << host->name();
    host->must("kettle down");
  }
}

}  // namespace
}  // namespace kettle::testing

int main(int count, char** arguments) {
  constexpr int skipped = 77;
  ::testing::InitGoogleMock(&count, arguments);
  if (const auto obstacle = kettle::testing::isolate_program()) {
    std::cout << "[  SKIPPED ] This test needs namespaces of its own: " << *obstacle << std::endl;
    return skipped;
  }
  return RUN_ALL_TESTS();
}
