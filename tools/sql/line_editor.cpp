#include "tools/sql/line_editor.h"

#include <histedit.h>

#include <cerrno>
#include <clocale>
#include <cstdlib>

namespace cellar::tools {
namespace {

constexpr int kHistoryEntries = 1000;

EditLine* start_editor() {
  std::setlocale(LC_CTYPE, "");  // libedit takes the terminal's encoding from it
  return el_init("cellar", stdin, stderr, stderr);
}

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(start_editor(), el_end) {
  HistEvent event;
  ::history(history_.get(), &event, H_SETSIZE, kHistoryEntries);
  ::history(history_.get(), &event, H_SETUNIQUE, 1);
  if (const char* home = std::getenv("HOME")) history_file_ = std::string(home) + "/.cellar_sql_history";
  ::history(history_.get(), &event, H_LOAD, history_file_.c_str());

  char* (*const give_prompt)(EditLine*) = [](EditLine* editor) {
    void* prompt = nullptr;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return static_cast<std::string*>(prompt)->data();
  };
  el_set(editor_.get(), EL_CLIENTDATA, &prompt_);
  el_set(editor_.get(), EL_PROMPT, give_prompt);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_HIST, ::history, history_.get());
  el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);
  el_set(editor_.get(), EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
  el_source(editor_.get(), nullptr);
}

LineEditor::Outcome LineEditor::read(std::string prompt, std::string& line) {
  prompt_ = std::move(prompt);
  int count = 0;
  const char* typed = el_gets(editor_.get(), &count);
  if (typed == nullptr) {
    const bool by_signal = count < 0 && errno == EINTR;
    std::fputc('\n', stderr);
    return by_signal ? Outcome::kInterrupted : Outcome::kEnd;
  }
  line = typed;
  if (line.ends_with('\n')) line.pop_back();
  return Outcome::kLine;
}

// libedit makes the file private to its owner.
void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  ::history(history_.get(), &event, H_ENTER, entry.c_str());
  ::history(history_.get(), &event, H_SAVE, history_file_.c_str());
}

}  // namespace cellar::tools
