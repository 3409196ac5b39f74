# frozen_string_literal: true

require_relative "helpers"

# TRAINER_SEEDS sets how many sequences are tried.
RSpec.describe "a trainer that is put through a random sequence of actions" do
  include_context "with trainers"

  let(:labels) { x.map { |a, b| (a * 2 + b).floor } }

  def new_trainer
    net = sequential(dense(5), layers::BatchNorm.new, :tanh, layers::Dropout.new(0.2), dense(3))
    schedule = lambda do |_step, _steps|
      count_down_to_interrupt
      1.0
    end
    trainer(net, :sparse_cross_entropy, metrics: %i[accuracy macro_f1], schedule:, optimizer: adam(0.02), **@settings)
  end

  def count_down_to_interrupt
    return unless @steps_left

    @steps_left -= 1
    raise Interrupt if @steps_left.negative?
  end

  def scores_by_hand(outputs)
    guesses = outputs.map { |row| row.index(row.max) }
    pairs = guesses.zip(labels)
    f1 = (labels | guesses).map do |label|
      2.0 * pairs.count([label, label]) / (guesses.count(label) + labels.count(label))
    end
    losses = outputs.zip(labels).map do |logits, label|
      Math.log(logits.sum { |logit| Math.exp(logit) }) - logits[label]
    end
    {
      loss: losses.sum / labels.size,
      accuracy: pairs.count { |guess, label| guess == label }.fdiv(labels.size),
      macro_f1: f1.sum / f1.size
    }
  end

  def fit_and_check(own, **options)
    history = fit(own, x, labels, validation: [x, labels], batch_size: 16, **options)
    last = history.last.slice(:val_loss, :val_accuracy, :val_macro_f1).values
    expect(last).to be_near(scores_by_hand(own.predict(x)).values)
    history
  end

  # A new trainer that has taken the same actions, as a new process would before it could resume.
  def replay(actions)
    own = new_trainer
    actions.each { |action| action.call(own) }
    own
  end

  # Takes an action, and records it for `replay`.
  def remember(action)
    action.call(@own)
    @program << action
  end

  def act_fit(random)
    options = {epochs: random.rand(1..2), steps_per_epoch: [nil, 3].sample(random:)}
    remember(->(own) { fit_and_check(own, **options) })
  end

  def act_bad_fit(_random)
    before = @own.predict(x)
    expect { fit(@own, [[nan, 0.0]] * 2, [0, 1]) }.to refusal("NaN")
    expect(@own.predict(x)).to eq(before)
  end

  def act_predict(random)
    whole_numbers = [[random.rand(3), 1]]
    expect(@own.predict(whole_numbers)).to eq(@own.predict(whole_numbers.map { |row| row.map(&:to_f) }))
  end

  def act_freeze(random)
    index = random.rand(2)
    trainable = random.rand < 0.4
    remember(->(own) { own.net[index].trainable = trainable })
    return if trainable

    frozen = values_of(@own.net[index])
    act_fit(random)
    expect(values_of(@own.net[index])).to eq(frozen)
  end

  def act_save(_random)
    TensorStreamRs.save_tensors(scratch("weights.safetensors"), @own.net.weights)
    other = new_trainer
    other.net.load_weights(TensorStreamRs.load_tensors(scratch("weights.safetensors")))
    expect(other.predict(x)).to eq(@own.predict(x))
  end

  def act_interrupt_and_resume(random)
    options = {epochs: 3, steps_per_epoch: [nil, 3].sample(random:)}
    saving = {checkpoints: scratch("run#{@program.size}"), checkpoint_every: 2, keep: 1}
    twin = replay(@program)
    wanted = fit_and_check(twin, **options)

    @steps_left = random.rand(3..5)
    expect { fit_and_check(@own, **options, **saving) }.to raise_error(Interrupt)
    @steps_left = nil
    check_scores_and_export
    @own = replay(@program) if random.rand < 0.5
    remember(->(own) { expect(fit_and_check(own, **options, **saving)).to eq(wanted) })
    expect(values_of(@own.net)).to eq(values_of(twin.net))
    expect(new_trainer.restore(saving[:checkpoints], best: false).predict(x)).to eq(@own.predict(x))
  end

  def check_scores_and_export
    outputs = @own.predict(x)
    expect(@own.evaluate(x, labels, batch_size: 7)).to be_near(scores_by_hand(outputs))
    expect(exported(@own).predict({input: x})["output"]).to be_near(outputs)
  end

  Integer(ENV.fetch("TRAINER_SEEDS", 4)).times do |seed|
    it "reports the scores of its predictions, and exports them, with seed #{seed}" do
      random = Random.new(seed)
      @settings = {accumulate: random.rand(1..2), clip_norm: [nil, 0.5].sample(random:)}
      @own = new_trainer
      @program = []
      act_fit(random)

      actions = %i[fit bad_fit predict freeze freeze save interrupt_and_resume interrupt_and_resume]
      actions.shuffle(random:).each do |action|
        send(:"act_#{action}", random)
        check_scores_and_export
      end
    end
  end
end
