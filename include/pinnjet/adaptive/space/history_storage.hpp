// A `History` as named tensors, which is version 4 of the boxes. docs/checkpoints.md has the
// format.
#pragma once

#include <pinnjet/adaptive/space/domain_storage.hpp>
#include <pinnjet/adaptive/space/history.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class StoredHistory {
 public:
  PINNJET_COLD static void save(const StateVisitor& visitor, const History& history) {
    StoredHistory stored;
    stored.sizes_ = {history.inputs, history.outputs, history.time, std::ssize(history.shapes),
                     history.second ? 1 : 0};
    stored.thetas_ = history.thetas;
    const Frames* last = nullptr;
    double mesh = -1;
    for (const History::Slab& slab : history.slabs) {
      if (std::exchange(last, slab.space.get()) != slab.space.get()) stored.append(*last, ++mesh);
      stored.slabs_.insert(stored.slabs_.end(), {mesh, slab.from, slab.to, 1.0 * slab.count});
      stored.weights_.insert(stored.weights_.end(), slab.weights.begin(), slab.weights.end());
    }
    stored.visit(visitor);
    for (std::size_t k = 0; k < history.shapes.size(); ++k) {
      StoredShape shape;
      shape.append(*history.shapes[k], 0);
      shape.visit(visitor.within(text("material", k)));
    }
    if (history.second) save(visitor.within("second"), *history.second);
  }

  PINNJET_COLD static std::shared_ptr<const History> load(const StateVisitor& visitor,
                                                          const History* first = nullptr) {
    constexpr Index most_outputs = 1'000'000;
    StoredHistory stored;
    stored.visit(visitor);
    const auto [inputs, outputs, time, materials, has_second] = stored.sizes_;
    check(inputs >= 2 && inputs <= max_dimension + 1 && outputs >= 1 && outputs < most_outputs &&
          time >= 0 && time < inputs);
    check(first == nullptr ||
          (first->inputs == inputs && first->outputs == outputs && has_second == 0));
    History history{static_cast<int>(inputs), static_cast<int>(outputs), static_cast<int>(time)};
    history.thetas = stored.thetas_;
    for (Index k = 0; k < materials; ++k) {
      StoredShape shape;
      shape.visit(visitor.within(text("material", k)));
      history.shapes.push_back(shape.read(history.inputs - 1));
    }
    stored.read_slabs(history);
    if (has_second != 0) history.second = load(visitor.within("second"), &history);
    return std::make_shared<const History>(std::move(history));
  }

 private:
  /// A tile is its mesh and its corners. A frame is its mesh, its tile there, its material, its
  /// corners and its degrees. A slab is its mesh, its two ends and the count of its modes in time.
  static constexpr Index tile_columns = 1 + 2 * max_dimension,
                         frame_columns = 3 + 3 * max_dimension, slab_columns = 4;

  static void check(bool is_sound) { require(is_sound, "the saved boxes are damaged"); }

  static int integer(double number, Index least, Index most) {
    check(number >= static_cast<double>(least) && number <= static_cast<double>(most));
    return static_cast<int>(number);
  }

  static Bounds bounds_in(const double* row, int dimension) {
    const Bounds box{{row[0], row[1], row[2]}, {row[3], row[4], row[5]}};
    for (int a = 0; a < max_dimension; ++a)
      check(a < dimension ? is_finite(box.width(a)) && box.width(a) > 0
                          : box.lower[a] == 0 && box.upper[a] == 0);
    return box;
  }

  void visit(const StateVisitor& visitor) {
    visitor.array("sizes", std::span<std::int64_t>(sizes_));
    visit_rows(visitor, "thetas", thetas_, 1);
    visit_rows(visitor, "tiles", tiles_, tile_columns);
    visit_rows(visitor, "frames", frames_, frame_columns);
    visit_rows(visitor, "slabs", slabs_, slab_columns);
    visit_rows(visitor, "weights", weights_, 1);
  }

  void append(const Frames& space, double mesh) {
    const auto add = [](Numbers& to, const Bounds& box) {
      for (const Place& corner : {box.lower, box.upper})
        to.insert(to.end(), corner.begin(), corner.end());
    };
    for (const Tile& tile : space.tiles) {
      tiles_.push_back(mesh);
      add(tiles_, tile.bounds);
    }
    for (const Frames::Frame& frame : space.frames) {
      frames_.insert(frames_.end(), {mesh, 1.0 * frame.tile, 1.0 * frame.material});
      add(frames_, frame.bounds);
      frames_.insert(frames_.end(), frame.degrees.begin(), frame.degrees.end());
    }
  }

  /// From the rows that are next.
  std::shared_ptr<const Frames> read_mesh(const History& history, double mesh) {
    const int d = history.inputs - 1;
    std::vector<Tile> tiles;
    for (; next_tile_ < tiles_.size() && tiles_[next_tile_] == mesh; next_tile_ += tile_columns)
      tiles.push_back({bounds_in(&tiles_[next_tile_ + 1], d)});
    std::vector<Frames::Frame> frames;
    for (; next_frame_ < frames_.size() && frames_[next_frame_] == mesh;
         next_frame_ += frame_columns) {
      const double* const row = &frames_[next_frame_];
      Frames::Frame frame{
          integer(row[1], frames.empty() ? 0 : frames.back().tile, std::ssize(tiles) - 1),
          integer(row[2], 0, std::ssize(history.shapes) - 1),
          bounds_in(row + 3, d),
          {}};
      for (int a = 0; a < max_dimension; ++a)
        frame.degrees[a] = integer(row[3 + 2 * max_dimension + a], 0, a < d ? max_modes - 1 : 0);
      frames.push_back(frame);
    }
    check(!frames.empty());
    auto space = std::make_shared<const Frames>(tiles, std::move(frames), d);
    check(space->tiles == tiles);
    return space;
  }

  void read_slabs(History& history) {
    auto weight = weights_.begin();
    for (const double* row = slabs_.data(); row != slabs_.data() + slabs_.size();
         row += slab_columns) {
      const bool is_first = history.slabs.empty();
      History::Slab slab{!is_first && row[0] == row[-slab_columns] ? history.slabs.back().space
                                                                   : read_mesh(history, row[0]),
                         row[1], row[2], integer(row[3], 1, max_modes)};
      const Index size = slab.space->starts.back() * history.outputs * slab.count;
      check(is_finite(slab.to - slab.from) && slab.from < slab.to &&
            size <= weights_.end() - weight && (is_first || slab.from == history.slabs.back().to));
      slab.weights.assign(weight, weight + size);
      weight += size;
      history.slabs.push_back(std::move(slab));
    }
    check(!history.slabs.empty() && weight == weights_.end());
  }

  std::array<std::int64_t, 5>
      sizes_{};  // inputs, outputs, the axis of time, materials, and whether there is a second
  Numbers thetas_, tiles_, frames_, slabs_, weights_;
  std::size_t next_tile_ = 0, next_frame_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
