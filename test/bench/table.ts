import { availableParallelism } from 'node:os';
import type { Comparison } from './compare.ts';

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function printHeading(yardstickName: string, seconds: number, runs: number): void {
  console.log(`Node ${process.version}, ${availableParallelism()} cores. Medians of ${runs} rounds of ${seconds} s.`);
  console.log('The ratio is Millrace ÷ yardstick: above 1 is better for rates, below 1 for times and memory.\n');
  printLine('Workload', 'Figure', ['Millrace', yardstickName, 'Ratio']);
}

export function printRows(workloadName: string, { millrace, yardstick }: Comparison): void {
  const taken = Object.entries(millrace).filter((figure): figure is [string, number] => figure[1] !== undefined);
  taken.forEach(([label, ours], row) => {
    const theirs = yardstick[label];
    const beside = theirs ? [digits.format(theirs), (ours / theirs).toFixed(2)] : [];
    printLine(row === 0 ? workloadName : '', label, [digits.format(ours), ...beside]);
  });
}

function printLine(workload: string, figure: string, cells: readonly string[]): void {
  console.log(workload.padEnd(30) + figure.padEnd(32) + cells.map((cell) => cell.padStart(13)).join(''));
}
