import { useState } from 'preact/hooks';
import type { Question } from '../../protocol.ts';

interface Reply {
  labels: string[];
  own: string;
}

const noReply: Reply = { labels: [], own: '' };

interface Props {
  questions: Question[];
  onAnswer: (answers: Record<string, string[]>) => void;
  onSkip: () => void;
}

export function Questions({ questions, onAnswer, onSkip }: Props) {
  const [replies, setReplies] = useState<ReadonlyMap<string, Reply>>(new Map());
  const answers = questions.map(({ id }) => {
    const { labels, own } = replies.get(id) ?? noReply;
    return [id, own.trim() ? [...labels, own.trim()] : labels] as const;
  });
  const submit = (event: Event) => {
    event.preventDefault();
    onAnswer(Object.fromEntries(answers));
  };
  return (
    <form class="questions" onSubmit={submit}>
      <div class="subject">
        {questions.map((question) => (
          <Field
            key={question.id}
            question={question}
            reply={replies.get(question.id) ?? noReply}
            onChange={(reply) => setReplies(new Map(replies).set(question.id, reply))}
          />
        ))}
      </div>
      <div class="decisions buttons">
        <button type="submit" class="button primary" disabled={answers.some(([, given]) => given.length === 0)}>
          Answer
        </button>
        <button type="button" class="button" onClick={onSkip}>
          Skip
        </button>
      </div>
    </form>
  );
}

function Field({ question, reply, onChange }: { question: Question; reply: Reply; onChange: (reply: Reply) => void }) {
  const { id, text, options, multiple, secret } = question;
  const toggle = (label: string) => {
    const others = reply.labels.filter((other) => other !== label);
    if (multiple) onChange({ ...reply, labels: reply.labels.includes(label) ? others : [...others, label] });
    else onChange({ labels: [label], own: '' });
  };
  return (
    <fieldset>
      <legend>{text}</legend>
      {options.map(({ label, description }) => (
        <label key={label}>
          <input
            type={multiple ? 'checkbox' : 'radio'}
            name={id}
            checked={reply.labels.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label} <small class="facts">{description}</small>
          </span>
        </label>
      ))}
      <input
        {...(secret ? { type: 'password' } : { type: 'text' })}
        placeholder="Your own answer"
        aria-label="Your own answer"
        value={reply.own}
        onInput={(event) => onChange({ labels: multiple ? reply.labels : [], own: event.currentTarget.value })}
      />
    </fieldset>
  );
}
