// The types name Buffer, and TypeScript no longer loads the types of Node unasked.
/// <reference types="node" preserve="true" />
export type { Json } from '../base/json.js';
export type { CheckReport, Expectation, TestCase } from '../checks/types.js';
export type { StepResult, Turn } from '../receipts/data.js';
export type { CellContext, Change, GradeContext, StepSession, TrialContext } from './context.js';
export { type AnyStep, defineStep, type Prerequisites, type Stage, type StepDefinition } from './define.js';
export { fail, fault, hold, ok, reject } from './result.js';
