// Each kernel's body is written once, and indexed either through acta's accessors or by hand.
// By hand: LAYOUT is 0 for AoS, 1 for SoA and 2 for AoSoA; TURNED reverses the axes.

#ifdef BY_HAND
struct alignas(16) Body { float x, y, vx, vy; };
struct alignas(16) Bodies { float x[32], y[32], vx[32], vy[32]; };
struct alignas(16) Item { double weight; float price; short stock; unsigned char flags; };
struct alignas(16) Items { double weight[32]; float price[32]; short stock[32]; unsigned char flags[32]; };

#if LAYOUT == 0
#define BODIES Body* WRITTEN bodies, int count
#define ITEMS const Item* READ items
#define FIELD(array, i, field) array[i].field
#elif LAYOUT == 1
#define BODIES float* WRITTEN x, float* WRITTEN y, float* WRITTEN vx, float* WRITTEN vy, int count
#define ITEMS const double* READ weight, const float* READ price, const short* READ stock, \
              const unsigned char* READ flags
#define FIELD(array, i, field) field[i]
#else
#define BODIES Bodies* WRITTEN bodies, int count
#define ITEMS const Items* READ items
#define FIELD(array, i, field) array[i >> 5].field[i & 31]
#endif
#define COUNT count
#define GRID const float* READ grid, int height, int width
#define CELL(y, x) (TURNED ? grid[(x) * height + (y)] : grid[(y) * width + (x)])
#define VOLUME const float* READ volume, int depth, int height, int width
#define VOXEL(z, y, x) volume[TURNED ? ((x) * height + (y)) * depth + (z) : ((z) * height + (y)) * width + (x)]
#else
#define BODIES bodies_array bodies
#define ITEMS const items_array items
#define FIELD(array, i, field) array[i].field
#define COUNT bodies.size()
#define GRID const grid_array grid
#define CELL(y, x) grid[y][x]
#define VOLUME const volume_array volume
#define VOXEL(z, y, x) volume[z][y][x]
#endif

__global__ void update(BODIES, float dt) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= COUNT) return;
  FIELD(bodies, i, vy) -= 9.81f * dt;
  FIELD(bodies, i, x) += FIELD(bodies, i, vx) * dt;
  FIELD(bodies, i, y) += FIELD(bodies, i, vy) * dt;
}

__global__ void gather(float* out, ITEMS, const int* chosen) {
  const int i = blockIdx.x * 256 + threadIdx.x, j = chosen[i];
  const float value = FIELD(items, j, price) * FIELD(items, j, stock);
  out[i] = float(FIELD(items, j, weight)) * value + FIELD(items, j, flags);
}

__global__ void stencil(float* out, GRID) {
  const int x = blockIdx.x * 256 + threadIdx.x + 1, y = blockIdx.y + 1;
  out[x] = CELL(y - 1, x) + CELL(y + 1, x) + CELL(y, x - 1) + CELL(y, x + 1);
}

__global__ void column(float* out, VOLUME) {
  const int x = blockIdx.x * 256 + threadIdx.x, y = blockIdx.y;
  float sum = 0;
  for (int z = 0; z < 8; ++z) sum += VOXEL(z, y, x);
  out[x] = sum;
}
