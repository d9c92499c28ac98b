#pragma once

#include "server/config/config.h"

// What the server tells the system that runs it.
namespace cellar {

// The one that the setting `supervised` names or lets be found, if that really started this process.
class Supervisor {
 public:
  explicit Supervisor(Config::Supervision wanted);

  // It then expects the process to stay in the foreground.
  bool is_present() const { return kind_ != Config::kUnsupervised; }
  void report_ready() const;
  void report_stopping() const { notify("STOPPING=1\n"); }

 private:
  void notify(std::string_view state) const;

  Config::Supervision kind_ = Config::kUnsupervised;
};

// Carries out oom-score-adj, for a primary or a replica as the settings say.
void adjust_oom_score(const Config& config);

}  // namespace cellar
