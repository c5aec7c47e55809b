// The heat equation on a plate that is split among MPI ranks in both
// directions. Each rank has a device, of any backend, and computes the interior
// of its tile while it exchanges the edges with its neighbours.
//
//   mpirun -n 4 heat

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "examples/heat_bundle.h"

namespace {

constexpr int kWidth = 301;
constexpr int kHeight = 203;
constexpr int kStepCount = 50;

struct Rectangle {
  int x, y, width, height;
};

// All of the plate, within a frame of cells that stay at 0.
struct Plate {
  static constexpr int kPitch = kWidth + 2;

  float& at(int x, int y) { return cells[(y + 1) * kPitch + x + 1]; }

  std::vector<float> cells = std::vector<float>(kPitch * (kHeight + 2));
};

// Neighbours differ, so a misplaced cell changes the result.
Plate MakeInitialPlate() {
  Plate plate;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) plate.at(x, y) = (x * x + 7 * y) % 97 + 1;
  }
  return plate;
}

Plate SolveOnHost(Plate current) {
  Plate next;
  for (int step = 0; step < kStepCount; ++step, std::swap(current, next)) {
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        const float neighbor_sum =
            (current.at(x, y - 1) + current.at(x, y + 1)) +
            (current.at(x - 1, y) + current.at(x + 1, y));
        next.at(x, y) =
            current.at(x, y) + 0.125F * (neighbor_sum - 4 * current.at(x, y));
      }
    }
  }
  return current;
}

// Cells in any kind of memory; `pitch` counts cells.
struct View {
  float* at(const Rectangle& region) const {
    return origin + region.y * pitch + region.x;
  }

  float* origin;
  int pitch;
};

accel::CopyDesc MakeCopyDesc(const Rectangle& region, float* dst, int dst_pitch,
                             const float* src, int src_pitch) {
  return {.dst = dst,
          .src = src,
          .width = region.width * sizeof(float),
          .height = static_cast<size_t>(region.height),
          .dst_pitch = dst_pitch * sizeof(float),
          .src_pitch = src_pitch * sizeof(float)};
}

float* GetCells(const accel::Buffer& buffer) {
  return reinterpret_cast<float*>(buffer.data());
}

// Returns the region of the plate that `ranks` assigns to this process.
Rectangle GetLocalRegion(MPI_Comm ranks) {
  int counts[2];
  int periodic[2];
  int position[2];
  MPI_Cart_get(ranks, 2, counts, periodic, position);
  if (kWidth / counts[0] < 3 || kHeight / counts[1] < 3) {
    throw std::invalid_argument("too many ranks: a tile needs 3 x 3 cells");
  }
  const int x = kWidth * position[0] / counts[0];
  const int y = kHeight * position[1] / counts[1];
  return {x, y, kWidth * (position[0] + 1) / counts[0] - x,
          kHeight * (position[1] + 1) / counts[1] - y};
}

// One rank's part of the plate, within a halo of its neighbours' cells.
class Tile {
 public:
  Tile(accel::Device device, MPI_Comm ranks)
      : device_(std::move(device)), ranks_(ranks) {
    const int w = region_.width;
    const int h = region_.height;
    std::array<int, 4> peers = {};
    MPI_Cart_shift(ranks, 0, 1, &peers[0], &peers[1]);
    MPI_Cart_shift(ranks, 1, 1, &peers[2], &peers[3]);
    AddSide(peers[0], {0, 0, 1, h}, {-1, 0, 1, h});
    AddSide(peers[1], {w - 1, 0, 1, h}, {w, 0, 1, h});
    AddSide(peers[2], {0, 0, w, 1}, {0, -1, w, 1});
    AddSide(peers[3], {0, h - 1, w, 1}, {0, h, w, 1});
  }

  void Upload(Plate& plate) const {
    const Rectangle all = {-1, -1, region_.width + 2, region_.height + 2};
    for (const View& view : {current_, next_}) {
      edges_.Copy(MakeCopyDesc(all, view.at(all), view.pitch,
                               &plate.at(region_.x - 1, region_.y - 1),
                               Plate::kPitch));
    }
    JoinStreams();
  }

  void Download(Plate& plate) const {
    edges_.Copy(MakeCopyDesc(region_, &plate.at(region_.x, region_.y),
                             Plate::kPitch, current_.origin, current_.pitch));
  }

  void Step() {
    const int w = region_.width;
    const int h = region_.height;
    // The interior needs no halo, so it runs during the exchange.
    Diffuse(interior_, {1, 1, w - 2, h - 2});
    ExchangeHalos();
    Diffuse(edges_, {0, 0, w, 1});
    Diffuse(edges_, {0, h - 1, w, 1});
    Diffuse(edges_, {0, 1, 1, h - 2});
    Diffuse(edges_, {w - 1, 1, 1, h - 2});
    JoinStreams();
    std::swap(current_, next_);
  }

 private:
  struct Side {
    int peer;
    Rectangle edge;
    Rectangle halo;
    // Pinned, so copies are asynchronous and any MPI can use them.
    accel::Buffer outgoing;
    accel::Buffer incoming;
  };

  void AddSide(int peer, const Rectangle& edge, const Rectangle& halo) {
    if (peer == MPI_PROC_NULL) return;
    const size_t size = edge.width * edge.height * sizeof(float);
    sides_.push_back({peer, edge, halo, device_.AllocateHost(size),
                      device_.AllocateHost(size)});
  }

  void ExchangeHalos() const {
    // A pitched copy packs a column as it does a row.
    std::vector<accel::CopyDesc> packs;
    std::vector<accel::CopyDesc> unpacks;
    for (const auto& [peer, edge, halo, outgoing, incoming] : sides_) {
      packs.push_back(MakeCopyDesc(edge, GetCells(outgoing), edge.width,
                                   current_.at(edge), current_.pitch));
      unpacks.push_back(MakeCopyDesc(halo, current_.at(halo), current_.pitch,
                                     GetCells(incoming), halo.width));
    }
    edges_.CopyBatch(packs);
    edges_.Synchronize();

    std::vector<MPI_Request> requests;
    for (const auto& [peer, edge, halo, outgoing, incoming] : sides_) {
      const int count = edge.width * edge.height;
      MPI_Irecv(GetCells(incoming), count, MPI_FLOAT, peer, /*tag=*/0, ranks_,
                &requests.emplace_back());
      MPI_Isend(GetCells(outgoing), count, MPI_FLOAT, peer, /*tag=*/0, ranks_,
                &requests.emplace_back());
    }
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
    edges_.CopyBatch(unpacks);
  }

  void Diffuse(const accel::Stream& stream, const Rectangle& region) const {
    const auto blocks = [](uint32_t cells) { return (cells + 15) / 16; };
    stream.Launch(diffuse_,
                  {.grid = {blocks(region.width), blocks(region.height)},
                   .block = {16, 16}},
                  next_.at(region), current_.at(region), current_.pitch,
                  region.width, region.height);
  }

  // Each stream reads what the other wrote in the step before.
  void JoinStreams() const {
    interior_.Record(interior_done_);
    edges_.Record(edges_done_);
    interior_.WaitEvent(edges_done_);
    edges_.WaitEvent(interior_done_);
  }

  const accel::Device device_;
  MPI_Comm ranks_;
  const Rectangle region_ = GetLocalRegion(ranks_);

  const accel::Kernel diffuse_ =
      device_.LoadModule({.image = heat::Bundle()}).GetKernel("diffuse");
  const accel::Stream interior_ = device_.CreateStream();
  const accel::Stream edges_ =
      device_.CreateStream({.priority = device_.info().max_stream_priority});
  const accel::Event interior_done_ = device_.CreateEvent({.timed = false});
  const accel::Event edges_done_ = device_.CreateEvent({.timed = false});

  const int pitch_ = region_.width + 2;
  const int cell_count_ = pitch_ * (region_.height + 2);
  const accel::Buffer cells_ =
      device_.Allocate(2 * cell_count_ * sizeof(float));
  View current_ = {GetCells(cells_) + pitch_ + 1, pitch_};
  View next_ = {current_.origin + cell_count_, pitch_};
  std::vector<Side> sides_;
};

bool Run(MPI_Comm ranks) {
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  const accel::Device device = accel::OpenDevice("local-rank");
  std::printf("rank %d has %s\n", rank, device.info().id().c_str());

  Plate start = MakeInitialPlate();
  Tile tile(device, ranks);
  tile.Upload(start);
  for (int step = 0; step < kStepCount; ++step) tile.Step();

  // A rank leaves the others' cells at 0, so the sum is the whole plate.
  Plate local;
  Plate whole;
  tile.Download(local);
  MPI_Reduce(local.cells.data(), whole.cells.data(), local.cells.size(),
             MPI_FLOAT, MPI_SUM, /*root=*/0, ranks);
  if (rank != 0) return true;

  const bool is_correct = whole.cells == SolveOnHost(start).cells;
  std::printf("total heat %.17g; the cells %s the host's\n",
              std::accumulate(whole.cells.begin(), whole.cells.end(), 0.0),
              is_correct ? "equal" : "DIFFER FROM");
  return is_correct;
}

}  // namespace

int main(int argc, char** argv) {
  // accel has threads of its own, which never call MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int counts[2] = {};
  const int periodic[2] = {};
  MPI_Dims_create(size, 2, counts);
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 2, counts, periodic, /*reorder=*/0, &ranks);

  bool is_correct = false;
  try {
    is_correct = Run(ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    // The other ranks would wait for this one.
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return is_correct ? 0 : 1;
}
