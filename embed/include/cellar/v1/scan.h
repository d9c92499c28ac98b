#pragma once

#include <cellar/v1/cells.h>

#include <cstddef>
#include <iterator>
#include <memory>

namespace cellar::v1 {

namespace detail {
class Cursor;
}

// Rows in order, as an input range: it can be walked once, by one thread at a time. It copies them out a page at a
// time and holds no lock in between, so the loop may use the database freely, or leave early. Each row is read
// atomically, and in key order a row that exists throughout is seen exactly once.
class Scan {
 public:
  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    // The row may be moved from. It is valid until the next step.
    Row& operator*() const;
    Row* operator->() const { return &**this; }
    // May throw, and can then be tried again.
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const;

   private:
    friend class Scan;
    explicit Iterator(detail::Cursor* cursor) : cursor_(cursor) {}

    detail::Cursor* cursor_;
  };

  Scan(Scan&&) noexcept;
  Scan& operator=(Scan&&) noexcept;
  ~Scan();

  // Where the walk has got to.
  Iterator begin() { return Iterator(cursor_.get()); }
  std::default_sentinel_t end() const { return {}; }

 private:
  friend class Table;
  explicit Scan(std::unique_ptr<detail::Cursor> cursor);

  std::unique_ptr<detail::Cursor> cursor_;
};

}  // namespace cellar::v1
