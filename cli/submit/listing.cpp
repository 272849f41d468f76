#include "cli/submit/listing.hpp"

#include <fmt/core.h>

#include "messages/classad/json.hpp"
#include "messages/classad/long_form.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;

void append_line(std::string& text, classad::Name name, const classad::Expr& expr) {
  text.append(name.text()).append("=").append(classad::to_text(expr)).append("\n");
}

std::string whole(const Ad& job) {
  std::string text;
  for (const classad::Attribute& each : job.sorted()) append_line(text, each.name, each.expr);
  return text + ".\n";
}

std::string differences(const Ad& job, const Ad& first) {
  const bool same_statement = job.parent() == first.parent();
  const auto candidates = [same_statement](const Ad& ad) {
    return same_statement ? std::vector(ad.own().begin(), ad.own().end()) : ad.sorted();
  };
  Ad changed;
  for (const auto& attributes : {candidates(job), candidates(first)}) {
    for (const classad::Attribute& each : attributes) {
      const classad::Expr* now = job.find(each.name);
      const classad::Expr* before = first.find(each.name);
      if (now == nullptr || before == nullptr || *now != *before) {
        changed.set(each.name, now != nullptr ? *now : classad::Expr());
      }
    }
  }
  changed.set("JobStatus"_attr, *job.find("JobStatus"_attr));
  std::string text;
  for (const classad::Attribute& each : changed.own()) append_line(text, each.name, each.expr);
  return text + ".\n";
}

}  // namespace

Result<> list_jobs(const submit::Cluster& cluster, Listing listing,
                   const std::function<bool(std::string_view)>& write) {
  Ad first;
  for (Proc proc = 0; proc < cluster.job_count(); ++proc) {
    const auto job = cluster.make_job(proc);
    if (!job) return fail(job.error());
    if (proc == 0) first = *job;
    std::string text;
    switch (listing) {
      case Listing::dry_run: text = proc == 0 ? whole(*job) : differences(*job, first); break;
      case Listing::json: text = (proc == 0 ? "" : "\n,\n") + classad::to_json(*job); break;
      case Listing::verbose:
        text = fmt::format("** Proc {}:\n{}\n", to_string(JobId{cluster.facts().id, proc}),
                           classad::to_long_form(*job));
        break;
    }
    if (!write(text)) break;
  }
  return {};
}

}  // namespace kettle::cli
