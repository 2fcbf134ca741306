// One video, or one folder of pictures: its frames' times, and the players detected in them.

const TYPED_TIME_SLACK_S = 0.0051; // as in storage/timeline.py

class Reel {
  constructor(data) {
    Object.assign(this, data);
    this.times_s = this.pictures ? this.pictures.map((_, index) => index) : this.frameTimes();
    this.last = this.times_s.length - 1;
    this.step_s = this.last ? this.times_s[this.last] / this.last : 1;
    const followed = this.passes.filter((each) => each.time_s !== null).map((each) => [each.time_s, each.boxes]);
    this.boxes = new Map([...this.detections, ...followed].map(([time_s, boxes]) => [this.numberAt(time_s), boxes]));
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
    const limit_s = time_s + Math.min(TYPED_TIME_SLACK_S, this.step_s / 2);
    let [low, high] = [0, this.last];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.times_s[middle] <= limit_s) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  // The nearest frame with detections, if one lies within slack_s.
  numberNear(time_s, slack_s) {
    const away_s = (number) => Math.abs(this.times_s[number] - time_s);
    const near = [...this.boxes.keys()].filter((number) => away_s(number) <= slack_s);
    return near.sort((a, b) => away_s(a) - away_s(b))[0] ?? this.numberAt(time_s);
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
