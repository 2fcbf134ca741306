// One video, or one folder of pictures: its frames' times, and the players detected in them.

const TYPED_TIME_SLACK_S = 0.0051; // as in storage/video/timeline.py
const SNAP_S = 0.53; // reaches a sample wherever there is about one a second
const MAX_TRACK_GAP_S = 0.3; // a longer one is a stretch that was not tracked

// The index of the last of these rising values that is not above the limit, or else 0.
function lastUpTo(values, limit) {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= limit) low = middle;
    else high = middle - 1;
  }
  return low;
}

class Reel {
  constructor(data) {
    Object.assign(this, data);
    this.times_s = this.pictures ? this.pictures.map((_, index) => index) : this.frameTimes();
    this.last = this.times_s.length - 1;
    this.step_s = this.last ? this.times_s[this.last] / this.last : 1;
    const followed = this.passes.filter((each) => each.time_s !== null).map((each) => [each.time_s, each.boxes]);
    this.boxes = new Map([...this.detections, ...followed].map(([time_s, boxes]) => [this.numberAt(time_s), boxes]));
    this.trackedNumbers = this.tracks.map(([time_s]) => this.numberAt(time_s));
  }

  frameTimes() {
    const times_s = [0];
    let ticks = 0;
    for (const [gap, count] of this.gaps) {
      for (let done = 0; done < count; done++) times_s.push(Math.round((ticks += gap) * this.tick_s * 1e6) / 1e6);
    }
    return times_s;
  }

  // The frame that is on screen at this time.
  numberAt(time_s) {
    return lastUpTo(this.times_s, time_s + Math.min(TYPED_TIME_SLACK_S, this.step_s / 2));
  }

  // That frame if players are tracked in it, or else the nearest that has boxes, if one is near.
  numberNear(time_s) {
    const away_s = (number) => Math.abs(this.times_s[number] - time_s);
    const exact = this.numberAt(time_s);
    if (this.trackedAt(exact).length) return exact;
    const near = [...this.boxes.keys(), ...this.trackedNumbers].filter((number) => away_s(number) <= SNAP_S);
    return near.sort((a, b) => away_s(a) - away_s(b))[0] ?? exact;
  }

  boxesAt(number) {
    return this.boxes.get(number) ?? this.trackedAt(number);
  }

  // Between two tracked frames, the players who are in both. A player is [track, x1, y1, x2, y2].
  trackedAt(number) {
    const index = lastUpTo(this.trackedNumbers, number);
    if (this.trackedNumbers[index] === number) return this.tracks[index][1].map((player) => player.slice(1));
    if (!(this.trackedNumbers[index] < number && index + 1 < this.tracks.length)) return [];
    const [[from_s, before], [to_s, after]] = this.tracks.slice(index, index + 2);
    if (to_s - from_s > MAX_TRACK_GAP_S) return [];
    const share = (this.times_s[number] - from_s) / (to_s - from_s);
    const moves = before.flatMap(([track, ...box]) => {
      const later = after.find((player) => player[0] === track);
      return later ? [{ box, by: box.map((value, side) => later[side + 1] - value) }] : [];
    });
    // While the head turns, a box that is interpolated would often miss its player.
    if (moves.some(({ box, by }) => Math.max(...by.map(Math.abs)) > (box[2] - box[0]) / 2)) return [];
    return moves.map(({ box, by }) => box.map((value, side) => rounded(value + share * by[side], 1)));
  }

  sizeOf(number) {
    return this.pictures ? this.pictures[number].size : this.size;
  }

  // How labels.csv names the frame.
  placeOf(number) {
    if (this.pictures) return { video: this.pictures[number].name, time_s: null };
    return { video: this.name, time_s: this.times_s[number] };
  }
}

// Gives a function that finds the reel and the frame of a row, or null where its footage is absent.
function rowFinder(reels) {
  const named = new Map();
  for (const reel of reels) {
    if (reel.pictures) reel.pictures.forEach(({ name }, number) => named.set(name, { reel, number }));
    else named.set(reel.name, { reel });
  }
  return (row) => {
    const found = named.get(row.video);
    return found ? { reel: found.reel, number: found.number ?? found.reel.numberAt(row.time_s) } : null;
  };
}
