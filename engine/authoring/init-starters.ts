/** The folders of templates/init, and what each is for. */
export const STARTERS = {
  compare: 'compare agents on hidden tests',
  supervised: 'a long, supervised job, scored on a framework',
  fleet: 'a captain whose workers outlive its turn',
};

export type Starter = keyof typeof STARTERS;
