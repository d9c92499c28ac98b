#pragma once

#include <initializer_list>
#include <mutex>

#include "base/buffer.h"
#include "server/config.h"
#include "server/net/tls/tls.h"

namespace cellar {

// Lets one thread end another's waiting. Once raised, it stays so until it is cleared.
class Alarm {
 public:
  Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  void raise() const;
  void clear() const;
  // Waits for `events` on a descriptor, which may be -1 for none. Fails if the alarm or the time comes first.
  Status wait(int descriptor, int16_t events, int64_t milliseconds) const;

 private:
  int descriptor_;
};

// A replica's connection to its primary, for one thread that waits for each reply. Any thread may tell().
class Link {
 public:
  using Request = std::initializer_list<std::string_view>;
  struct Answer {
    bool is_bulk;
    std::string_view text;  // valid until the next call
  };

  explicit Link(const Alarm& alarm) : alarm_(alarm) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // To config.primary. Every wait, now and later, ends after config.replication_timeout.
  Status connect(const Config& config);
  // An error reply is a failure with its code.
  Result<Answer> call(Request request);
  // Sends a request whose reply does not matter. A failure shows in the next call().
  void tell(Request request);
  // Sends a last request, and gives the primary a moment to read it, whatever the alarm says.
  void hang_up_with(Request request);

 private:
  Status open_socket(const Address& primary);
  // These two need sending_mutex_.
  Status send(Request request);
  Status send_output();
  // The reply's first byte, and its text or bytes.
  Result<std::pair<char, std::string_view>> read_reply();
  Status receive();
  Status decrypt(std::string_view received);

  const Alarm& alarm_;
  int socket_ = -1;
  int64_t patience_ = 0;  // milliseconds
  Buffer input_;
  size_t input_read_ = 0;  // the size of the last reply, at the start of input_

  std::mutex sending_mutex_;  // also covers tls_
  size_t told_ = 0;           // since the last call()
  Buffer output_;
  std::unique_ptr<TlsStream> tls_;  // null on a plain link
  Buffer encrypted_input_;
};

}  // namespace cellar
