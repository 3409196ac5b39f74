# frozen_string_literal: true

RSpec.describe "a run that calls back to Ruby" do
  include_context "with hazards"
  include_context "with files"

  let!(:count) { ts.variable(0.0, name: "count") }

  # An increment that calls the block between its read and its assignment.
  def increment_around(&block)
    sum = count + 1.0
    sum.breakpoint! { block.call }
    count.assign(sum)
  end

  # Starts the block in a thread during the first callback of an increment, and gives it time to go wrong.
  def during_an_increment(&other)
    thread = nil
    increment = increment_around do
      thread ||= Thread.new(&other)
      thread.join(0.2)
    end
    initialize_variables
    session.run(increment)
    thread.join(deadline)
  end

  it "loses no update of another thread" do
    add_ten = count.assign_add(10.0)
    during_an_increment { session.run(add_ten) }

    expect(session.run(count)).to eq(11.0)
  end

  it "does not undo another thread's restore" do
    saver = TensorStream::Train::Saver.new
    count.load(50.0)
    saver.save(session, folder)
    during_an_increment { saver.restore(session, folder) }

    expect(session.run(count)).to eq(50.0)
  end

  it "loses no update among threads that all call back" do
    increment = increment_around { Thread.pass }
    initialize_variables
    in_threads(4) { 25.times { session.run(increment) } }

    expect(session.run(count)).to eq(100.0)
  end

  it "loses no update when the Ruby evaluator makes the assignment" do
    sum = count + 1.0
    increment = ts.device("/ts:ruby") { count.assign(sum) }
    initialize_variables
    in_threads(4) { 25.times { session.run(increment) } }

    expect(session.run(count)).to eq(100.0)
  end

  it "lets its callback write the same variable, by a run or with no op" do
    add_ten = count.assign_add(10.0)
    after_run = nil
    after_load = nil
    increment = increment_around do
      after_run = session.run(add_ten)
      count.load(7.0)
      after_load = session.run(count)
    end
    initialize_variables
    Timeout.timeout(deadline) { session.run(increment) }

    expect(after_run).to eq(10.0)
    expect(after_load).to eq(7.0)
  end

  it "keeps no reader waiting" do
    seen = nil
    increment = increment_around do
      seen = in_threads(1) { session.run(count) }.first
    end
    initialize_variables
    session.run(increment)

    expect(seen).to eq(0.0)
  end

  it "lets other threads write again after its callback has raised" do
    increment = increment_around { raise IOError }
    add_ten = count.assign_add(10.0)
    initialize_variables

    expect { session.run(increment) }.to raise_error(IOError)
    expect(in_threads(1) { session.run(add_ten) }).to eq([10.0])
  end
end
